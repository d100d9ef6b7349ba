// Reads the format that docs/model-format.md describes. Flaws in the content throw std::invalid_argument.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "kernels/grid.hpp"

namespace pyrecon::library {

struct StoredArray {
    std::string type;
    std::vector<Index> shape;
    std::size_t count;
    const void* data;
};

class ModelFile {
public:
    static ModelFile open(const char* path);
    static ModelFile copy(const void* bytes, std::size_t size);

    const std::string& kind() const { return kind_; }
    bool has(const std::string& name) const { return arrays_.count(name) > 0; }
    const StoredArray& array(const std::string& name) const;

    // The values of an array that must have this type and shape. Bytes are booleans.
    template <class T>
    const T* values(const std::string& name, const std::vector<Index>& shape) const {
        const char* family = sizeof(T) == 1 ? "b" : std::is_integral_v<T> ? "i" : "f";
        return static_cast<const T*>(checked(name, family + std::to_string(sizeof(T)), shape));
    }

    // Copies an array of this type and any shape.
    template <class T>
    void read(const std::string& name, std::vector<T>& into) const {
        const T* first = values<T>(name, array(name).shape);
        into.assign(first, first + array(name).count);
    }

private:
    using Bytes = std::unique_ptr<unsigned char[]>;

    ModelFile(Bytes content, std::size_t size);
    const void* checked(const std::string& name, const std::string& type, const std::vector<Index>& shape) const;

    Bytes content_;
    std::string kind_;
    std::map<std::string, StoredArray> arrays_;
};

}  // namespace pyrecon::library
