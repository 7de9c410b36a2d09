// Stands in for the part of metal-cpp's Foundation that the backend uses, with its ownership rules.
#pragma once

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

namespace NS {

using UInteger = unsigned long;
enum StringEncoding { UTF8StringEncoding };

// What Metal's own validation would stop at.
inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "Metal stand-in: %s\n", rule);
  std::abort();
}

class Object {
 public:
  virtual ~Object() = default;
  void retain() { ++references_; }
  void release() {
    if (--references_ == 0) delete this;
  }

 private:
  std::atomic<int> references_{1};
};

template <typename T>
class SharedPtr {
 public:
  SharedPtr() = default;
  explicit SharedPtr(T* owned) : object_(owned) {}
  SharedPtr(const SharedPtr& other) : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  SharedPtr& operator=(SharedPtr other) {
    std::swap(object_, other.object_);
    return *this;
  }
  ~SharedPtr() {
    if (object_ != nullptr) object_->release();
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  void reset() { *this = {}; }
  void detach() { object_ = nullptr; }

 private:
  T* object_ = nullptr;
};

template <typename T>
SharedPtr<T> TransferPtr(T* object) {
  return SharedPtr<T>(object);
}

template <typename T>
SharedPtr<T> RetainPtr(T* object) {
  if (object != nullptr) object->retain();
  return SharedPtr<T>(object);
}

class AutoreleasePool : public Object {
 public:
  static AutoreleasePool* alloc() { return new AutoreleasePool; }
  AutoreleasePool* init() {
    outer_ = std::exchange(innermost, this);
    return this;
  }
  ~AutoreleasePool() override { innermost = outer_; }

  template <typename T>
  static T* add(T* object) {
    require(innermost != nullptr, "an autoreleased object was made with no pool in place");
    innermost->objects_.emplace_back(object);
    return object;
  }

 private:
  static inline thread_local AutoreleasePool* innermost = nullptr;
  AutoreleasePool* outer_ = nullptr;
  std::vector<SharedPtr<Object>> objects_;
};

struct String : Object {
  explicit String(std::string characters) : text(std::move(characters)) {}
  static String* string(const char* text, StringEncoding) {
    return AutoreleasePool::add(new String(text));
  }
  const char* utf8String() const { return text.c_str(); }

  std::string text;
};

struct Error : Object {
  explicit Error(std::string text) : description(std::move(text)) {}
  const String* localizedDescription() const { return &description; }

  String description;
};

struct Array : Object {
  UInteger count() const { return objects.size(); }
  template <typename T>
  T* object(UInteger index) const {
    return static_cast<T*>(objects.at(index).get());
  }

  std::vector<SharedPtr<Object>> objects;
};

struct Range {
  Range(UInteger first, UInteger count) : location(first), length(count) {}
  UInteger location, length;
};

}  // namespace NS
