// Enough of Apple's SDK to read metal-cpp off a Mac. `check` gives it each header's name.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define TARGET_OS_OSX 1
#define __MAC_OS_X_VERSION_MIN_REQUIRED 140000  // NOLINT(bugprone-reserved-identifier)
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT nullptr

struct objc_object {};
using id = objc_object*;
using Class = struct objc_class*;
using SEL = struct objc_selector*;
using Protocol = objc_object;
using CFTimeInterval = double;
using CFTypeRef = const void*;
using CFStringRef = const struct CFString*;
using IOSurfaceRef = struct IOSurface*;
using dispatch_queue_t = struct dispatch_queue*;
using dispatch_data_t = struct dispatch_data*;
using kern_return_t = int;
using task_id_token_t = unsigned;

extern "C" {
void objc_msgSend();
void objc_msgSend_fpret();
void objc_msgSend_stret();
Class objc_lookUpClass(const char*);
Protocol* objc_getProtocol(const char*);
SEL sel_registerName(const char*);
dispatch_data_t dispatch_data_create(const void*, size_t, dispatch_queue_t, void (^)());
void dispatch_release(void*);
}
