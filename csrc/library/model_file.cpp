#include "library/model_file.hpp"

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "library/failure.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are used as they lie in the file");

namespace pyrecon::library {
namespace {

constexpr char kMagic[] = "\x89PYRECON";
constexpr std::uint32_t kVersion = 1;
constexpr std::size_t kAlignment = 64, kMostAxes = 8;

struct Header {
    char magic[8];
    std::uint32_t version, arrays;
    std::uint64_t size;
    char kind[40];
};

struct Entry {
    char name[56], type[4];
    std::uint32_t axes;
    std::uint64_t lengths[kMostAxes];
};

static_assert(sizeof(Header) == 64 && sizeof(Entry) == 128);

template <class T>
T read_at(const unsigned char* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

void require(bool holds, const char* otherwise) {
    if (!holds) throw std::invalid_argument(otherwise);
}

template <std::size_t Room>
std::string label(const char (&text)[Room]) {
    const std::string found(text, std::find(text, text + Room, '\0'));
    require(std::all_of(found.begin(), found.end(), [](char c) { return c >= ' ' && c <= '~'; }), "a name is not text");
    return found;
}

// zlib's CRC-32, eight bytes a step. It is here so that the library needs no other.
std::uint32_t crc32(const unsigned char* bytes, std::size_t size) {
    static constexpr auto kTables = [] {
        std::array<std::array<std::uint32_t, 256>, 8> tables{};
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t remainder = byte;
            for (auto& table : tables) {
                for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1 ? 0xEDB88320 : 0);
                table[byte] = remainder;
            }
        }
        return tables;
    }();
    std::uint32_t crc = ~0u;
    for (; size >= 8; size -= 8, bytes += 8) {
        const std::uint64_t word = read_at<std::uint64_t>(bytes) ^ crc;
        crc = 0;
        for (int i = 0; i < 8; ++i) crc ^= kTables[7 - i][word >> 8 * i & 0xFF];
    }
    for (; size > 0; --size) crc = crc >> 8 ^ kTables[0][(crc ^ *bytes++) & 0xFF];
    return ~crc;
}

// `start` holds a header if `size` is large enough for one. This comes before any allocation of that size.
void check_header(const unsigned char* start, std::size_t size) {
    if (size < sizeof Header::magic || std::memcmp(start, kMagic, sizeof Header::magic) != 0)
        throw Failure(PYRECON_DAMAGED_MODEL, "not a pyrecon model file; make one with `pyrecon train` or with save()");
    require(size >= sizeof(Header) + sizeof(std::uint32_t), "it is cut short");
    const auto header = read_at<Header>(start);
    if (header.version > kVersion)
        throw Failure(PYRECON_UNSUPPORTED_MODEL, "its format version " + std::to_string(header.version) +
                                                     " is newer than this library's; upgrade libpyrecon");
    if (header.size != size)
        throw std::invalid_argument("it has " + std::to_string(size) + " bytes, not " + std::to_string(header.size));
}

std::size_t item_size(const std::string& type) {
    for (const char* known : {"f4", "f8", "i4", "i8", "u1", "b1"})
        if (type == known) return type[1] - '0';
    throw std::invalid_argument("an array has an unknown type");
}

}  // namespace

ModelFile ModelFile::open(const char* path) {
    auto unreadable = [](const std::error_code& cause) {
        return Failure(PYRECON_UNREADABLE_FILE, "cannot be read (" + cause.message() + "); check the path");
    };
    std::error_code cause;
    const std::size_t size = std::filesystem::file_size(path, cause);
    if (cause) throw unreadable(cause);
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path, "rb"), std::fclose);
    if (!file) throw unreadable({errno, std::generic_category()});
    auto read_start = [&](unsigned char* into, std::size_t count) {
        std::rewind(file.get());
        if (std::fread(into, 1, count, file.get()) != count)
            throw unreadable(std::make_error_code(std::errc::io_error));
    };
    unsigned char header[sizeof(Header)];
    read_start(header, std::min(size, sizeof header));
    check_header(header, size);
    Bytes content(new unsigned char[size]);
    read_start(content.get(), size);
    return {std::move(content), size};
}

ModelFile ModelFile::copy(const void* bytes, std::size_t size) {
    check_header(static_cast<const unsigned char*>(bytes), size);
    Bytes content(new unsigned char[size]);
    std::memcpy(content.get(), bytes, size);
    return {std::move(content), size};
}

ModelFile::ModelFile(Bytes content, std::size_t size) : content_(std::move(content)) {
    const unsigned char* bytes = content_.get();
    const std::size_t end = size - sizeof(std::uint32_t);
    require(crc32(bytes, end) == read_at<std::uint32_t>(bytes + end), "its checksum is wrong");
    const auto header = read_at<Header>(bytes);
    kind_ = label(header.kind);
    constexpr const char* kMismatch = "its table of arrays does not match its content";
    require(header.arrays <= (end - sizeof(Header)) / sizeof(Entry), kMismatch);
    std::size_t offset = sizeof(Header) + header.arrays * sizeof(Entry);
    for (std::size_t n = 0; n < header.arrays; ++n) {
        const auto entry = read_at<Entry>(bytes + sizeof(Header) + n * sizeof(Entry));
        require(entry.axes <= kMostAxes, kMismatch);
        StoredArray array{label(entry.type), {}, 0, bytes + offset};
        std::size_t taken = item_size(array.type);
        for (std::size_t a = 0; a < entry.axes; ++a) {
            require(entry.lengths[a] <= end && !__builtin_mul_overflow(taken, entry.lengths[a], &taken), kMismatch);
            array.shape.push_back(entry.lengths[a]);
        }
        require(taken <= end - offset, kMismatch);
        array.count = taken / item_size(array.type);
        offset += (taken + kAlignment - 1) / kAlignment * kAlignment;
        require(offset <= end, kMismatch);
        require(arrays_.emplace(label(entry.name), std::move(array)).second, "two arrays have one name");
    }
    require(offset == end, kMismatch);
}

const StoredArray& ModelFile::array(const std::string& name) const {
    if (!has(name)) throw std::invalid_argument("it lacks the array '" + name + "'");
    return arrays_.at(name);
}

const void* ModelFile::checked(const std::string& name, const std::string& type,
                               const std::vector<Index>& shape) const {
    const StoredArray& found = array(name);
    if (found.type != type || found.shape != shape)
        throw std::invalid_argument("the array '" + name + "' has the wrong type or shape");
    return found.data;
}

}  // namespace pyrecon::library
