// A damaged model gives an error code. With its checksum made good, it may load instead, and must then run safely.
#include <cstdlib>

#include "harness.hpp"

namespace {

using Bytes = std::vector<unsigned char>;
constexpr std::size_t kHeader = 64, kEntry = 128;

template <class T>
T get(const Bytes& bytes, std::size_t at) {
    T value;
    std::memcpy(&value, &bytes[at], sizeof value);
    return value;
}

template <class T>
void put(Bytes& bytes, std::size_t at, T value) {
    at -= at % sizeof value;
    if (at + sizeof value <= bytes.size()) std::memcpy(&bytes[at], &value, sizeof value);
}

void seal(Bytes& bytes) {
    static const auto table = [] {
        std::vector<std::uint32_t> table;
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            table.push_back(byte);
            for (int bit = 0; bit < 8; ++bit)
                table[byte] = table[byte] & 1 ? table[byte] >> 1 ^ 0xEDB88320 : table[byte] >> 1;
        }
        return table;
    }();
    put<std::uint64_t>(bytes, 16, bytes.size());
    std::uint32_t crc = ~0u;
    for (const unsigned char *byte = bytes.data(), *end = byte + bytes.size() - 4; byte < end; ++byte)
        crc = crc >> 8 ^ table[(crc ^ *byte) & 0xFF];
    crc = ~crc;
    std::memcpy(&bytes[bytes.size() - 4], &crc, 4);
}

// Where the header, the table and each array start, and where the last ends: small parts are hit as often as large.
std::vector<std::size_t> sections(const Bytes& bytes) {
    const std::size_t arrays = get<std::uint32_t>(bytes, 12);
    std::vector<std::size_t> starts{8, kHeader, kHeader + arrays * kEntry};
    for (std::size_t entry = kHeader; entry < starts[2]; entry += kEntry) {
        std::size_t size = bytes[entry + 57] - '0';
        for (std::size_t a = 0; a < get<std::uint32_t>(bytes, entry + 60); ++a)
            size *= get<std::uint64_t>(bytes, entry + 64 + 8 * a);
        if (size > 0) starts.push_back(starts.back() + (size + 63) / 64 * 64);
    }
    return starts;
}

void mutate(Bytes& bytes, const std::vector<std::size_t>& starts, std::mt19937& random) {
    constexpr std::int64_t kIntegers[] = {0,    1,       2,         3,         -1,        9,         64,       65,
                                          1000, 1 << 28, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN};
    constexpr double kReals[] = {0, -1, NAN, INFINITY, -INFINITY, 1e30, 1e-30, 1e300, 1e-300, 5e-324};
    const std::size_t section = random() % (starts.size() - 1);
    const std::size_t at = starts[section] + random() % (starts[section + 1] - starts[section]);
    const std::size_t entry = kHeader + random() % ((starts[2] - kHeader) / kEntry) * kEntry;
    const std::int64_t integer = kIntegers[random() % std::size(kIntegers)];
    switch (random() % 9) {
        case 0: bytes[at] ^= 1 << random() % 8; break;
        case 1: put(bytes, at, static_cast<std::int32_t>(integer)); break;
        case 2: put(bytes, at, integer); break;
        case 3: put(bytes, at, kReals[random() % std::size(kReals)]); break;
        case 4: put(bytes, at, static_cast<float>(kReals[random() % 7])); break;
        case 5: put(bytes, entry + 64 + 8 * (random() % 4), integer); break;
        case 6: put(bytes, entry + 64, get<std::uint64_t>(bytes, entry + 64) + random() % 3 - 1); break;
        case 7: std::swap_ranges(&bytes[entry + 64], &bytes[entry + 72], &bytes[entry + 72]); break;
        case 8: put<std::uint32_t>(bytes, entry + 60, random() % 10); break;
    }
}

bool loads(const Bytes& bytes) {
    try {
        const pyrecon::Model model(bytes.data(), bytes.size());
        pyrecon::Plan plan(model, model.grid());
        try {
            run(plan, gappy_snapshot(model.grid(), 1), true);
        } catch (const pyrecon::Error& error) {
            CHECK(error.status == PYRECON_BAD_VALUES || error.status == PYRECON_NOTHING_MEASURED);
        }
        return true;
    } catch (const pyrecon::Error& error) {
        CHECK((error.status == PYRECON_DAMAGED_MODEL || error.status == PYRECON_UNSUPPORTED_MODEL) && *error.what());
        return false;
    }
}

}  // namespace

void test_fuzz() {
    const char* asked = std::getenv("PYRECON_FUZZ_ROUNDS");
    const int rounds = asked ? std::atoi(asked) : 1500;
    std::mt19937 random(0);
    for (const char* path : {"tiny.basis", "volume.basis", "linear.model", "cells.model"}) {
        const Bytes intact = file_bytes(path);
        const auto starts = sections(intact);
        CHECK(loads(intact));
        for (std::size_t size = 0; size < intact.size(); size += size < 2048 ? 1 : 61) {
            Bytes cut(intact.begin(), intact.begin() + size), flipped = intact;
            flipped[size] ^= 1 << size % 8;
            CHECK(!loads(cut) && !loads(flipped));
            if (size < 4) continue;
            seal(cut);
            CHECK(!loads(cut));
        }
        int loaded = 0;
        for (int round = 0; round < rounds; ++round) {
            Bytes bytes = intact;
            for (int changes = 1 + random() % 3; changes > 0; --changes) mutate(bytes, starts, random);
            seal(bytes);
            loaded += loads(bytes);
        }
        CHECK(loaded > rounds / 20 && loaded < rounds - rounds / 20);
    }
}
