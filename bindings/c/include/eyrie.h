// libeyrie loads and calls models that `eyrie compile` has compiled.
//
// - A function that can fail returns an error, which you free, or NULL for success. What it makes
//   comes back through its last argument, which is NULL after a failure.
// - Free each handle once, in any order: a handle keeps alive whatever it was made from. Freeing
//   NULL does nothing.
// - A pointer to const that you are given lasts as long as the handle that it came from.
// - Any number of threads may share a handle that is passed as const.
// - Strings end with a zero byte and are UTF-8, but for paths on Unix, which are any bytes.

#ifndef EYRIE_H
#define EYRIE_H

// Generated from bindings/c/src by cbindgen.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What kind of thing went wrong. Later releases may add kinds.
enum EyrieStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing: the error is NULL.
    EYRIE_STATUS_OK = 0,
    // A file could not be read.
    EYRIE_STATUS_IO = 1,
    // The bytes are not a module, or are truncated or damaged.
    EYRIE_STATUS_INVALID_MODULE = 2,
    // The module needs something that this machine, library or session lacks.
    EYRIE_STATUS_UNSUPPORTED = 3,
    // An input, a buffer, a name or an option is wrong.
    EYRIE_STATUS_INVALID_ARGUMENT = 4,
    // An allocation failed, or would pass the session's limit.
    EYRIE_STATUS_OUT_OF_MEMORY = 5,
    // The device could not be started, or was lost.
    EYRIE_STATUS_DEVICE = 6,
    // A bug in eyrie.
    EYRIE_STATUS_INTERNAL = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum EyrieStatus EyrieStatus;
#else
typedef uint32_t EyrieStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The type of a tensor's elements. One of fewer than 8 bits takes a byte, and a complex number is
// its real part, then its imaginary one. Later releases may add types.
enum EyrieElement
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    EYRIE_ELEMENT_BOOL = 0,
    EYRIE_ELEMENT_I8 = 1,
    EYRIE_ELEMENT_I16 = 2,
    EYRIE_ELEMENT_I32 = 3,
    EYRIE_ELEMENT_I64 = 4,
    EYRIE_ELEMENT_U8 = 5,
    EYRIE_ELEMENT_U16 = 6,
    EYRIE_ELEMENT_U32 = 7,
    EYRIE_ELEMENT_U64 = 8,
    EYRIE_ELEMENT_F16 = 9,
    EYRIE_ELEMENT_BF16 = 10,
    EYRIE_ELEMENT_F32 = 11,
    EYRIE_ELEMENT_F64 = 12,
    EYRIE_ELEMENT_I2 = 13,
    EYRIE_ELEMENT_I4 = 14,
    EYRIE_ELEMENT_U2 = 15,
    EYRIE_ELEMENT_U4 = 16,
    EYRIE_ELEMENT_F8E4M3FN = 17,
    EYRIE_ELEMENT_F8E4M3FNUZ = 18,
    EYRIE_ELEMENT_F8E5M2 = 19,
    EYRIE_ELEMENT_F8E5M2FNUZ = 20,
    EYRIE_ELEMENT_F8E8M0FNU = 21,
    EYRIE_ELEMENT_F4E2M1FN = 22,
    EYRIE_ELEMENT_F8E3M4 = 23,
    EYRIE_ELEMENT_F8E4M3 = 24,
    EYRIE_ELEMENT_F8E4M3B11FNUZ = 25,
    EYRIE_ELEMENT_F6E2M3FN = 26,
    EYRIE_ELEMENT_F6E3M2FN = 27,
    EYRIE_ELEMENT_COMPLEX_F32 = 28,
    EYRIE_ELEMENT_COMPLEX_F64 = 29,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum EyrieElement EyrieElement;
#else
typedef uint32_t EyrieElement;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A failure. The handles that it concerns work as before.
typedef struct EyrieError EyrieError;

// One function of a session.
typedef struct EyrieFunction EyrieFunction;

// A compiled model.
typedef struct EyrieModule EyrieModule;

// The choices that sessions are made with.
typedef struct EyrieOptions EyrieOptions;

// The results of one call.
typedef struct EyrieResults EyrieResults;

// A module on a device, with its threads, its pool of memory and its state.
typedef struct EyrieSession EyrieSession;

// An input or an output. Later releases may add fields at the end.
typedef struct {
    const char *name;
    // For people: "f32[batch, 10]".
    const char *text;
    // An `EyrieElement`.
    uint32_t element;
    // False for a sequence or an optional. A function that has one cannot be called from C.
    bool is_tensor;
    size_t rank;
    // The size of each axis, outermost first, or -1 where it varies.
    const int64_t *shape;
    // For each axis, NULL if its size is fixed, and otherwise "batch", say, or "past + new".
    const char *const *symbols;
} EyrieSpec;

// What a function takes and gives, in the order of a call. Later releases may add fields at the end.
typedef struct {
    const char *name;
    size_t input_count;
    const EyrieSpec *const *inputs;
    size_t output_count;
    const EyrieSpec *const *outputs;
} EyrieSignature;

// A dense, row-major tensor. It owns nothing.
typedef struct {
    // An `EyrieElement`.
    uint32_t element;
    size_t rank;
    // The size of each axis, outermost first.
    const size_t *shape;
    const void *data;
    // The bytes at `data`, which must be just those of the shape.
    size_t size;
} EyrieTensor;

// Your memory for one result, which fills its start.
typedef struct {
    // An `EyrieElement`.
    uint32_t element;
    // Aligned to the size of an element. It may overlap no other buffer, and no input.
    void *data;
    // The bytes at `data`.
    size_t capacity;
    // Receives the size of each of the result's axes, as many as the signature says. May be NULL.
    size_t *shape;
} EyrieBuffer;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *eyrie_version(void);

// Finds a function. With a NULL `name`, that is the only one, or else "main".
EyrieError *eyrie_session_function(const EyrieSession *session,
                                   const char *name,
                                   EyrieFunction **out);

const EyrieSignature *eyrie_function_signature(const EyrieFunction *function);

// Calls a function, which reads its inputs in place, and makes results that the library owns.
EyrieError *eyrie_function_call(const EyrieFunction *function,
                                const EyrieTensor *inputs,
                                size_t input_count,
                                EyrieResults **out);

// Calls a function, which writes its results straight into your buffers. After a failure they hold
// no result, but may have been written.
EyrieError *eyrie_function_call_into(const EyrieFunction *function,
                                     const EyrieTensor *inputs,
                                     size_t input_count,
                                     const EyrieBuffer *outputs,
                                     size_t output_count);

void eyrie_function_free(EyrieFunction *function);

// The result at `index`, or NULL past the last one. It can be an input of a later call.
const EyrieTensor *eyrie_results_get(const EyrieResults *results, size_t index);

void eyrie_results_free(EyrieResults *results);

// The bytes that one element takes, or 0 if there is no such type.
size_t eyrie_element_size(uint32_t element);

// The kind of an error.
EyrieStatus eyrie_error_status(const EyrieError *error);

// Text that names the cause and the place. It is empty for NULL.
const char *eyrie_error_message(const EyrieError *error);

void eyrie_error_free(EyrieError *error);

// Maps a .eyr file. While it is in use the file may be deleted, but not changed in place.
EyrieError *eyrie_module_load(const char *path, EyrieModule **out);

// Copies the `size` bytes of a .eyr file from memory.
EyrieError *eyrie_module_from_bytes(const void *data, size_t size, EyrieModule **out);

// Reads all the weights, and fails if they are damaged. Loading checks everything else.
EyrieError *eyrie_module_verify(const EyrieModule *module);

// The signature of the function at `index`, or NULL past the last one.
const EyrieSignature *eyrie_module_signature(const EyrieModule *module, size_t index);

void eyrie_module_free(EyrieModule *module);

// Options that all have their defaults.
EyrieOptions *eyrie_options_new(void);

// Chooses a device by the name that `eyrie devices` gives it. The default is "local-task", the CPU
// with a pool of threads, unless the module is only for a GPU.
EyrieError *eyrie_options_set_device(EyrieOptions *options, const char *name);

// Sets how many threads share a kernel on "local-task", the calling one included. The default is
// as many as the process may use.
EyrieError *eyrie_options_set_threads(EyrieOptions *options, size_t threads);

// Bounds the memory of a session's running calls, of their results until those are freed, and of
// its state. Weights and your own buffers do not count.
EyrieError *eyrie_options_set_memory_limit(EyrieOptions *options, size_t bytes);

// Runs only a module's portable target, whose every memory access is checked.
EyrieError *eyrie_options_refuse_native_code(EyrieOptions *options);

// Maps a .safetensors, .gguf or .irpa file of named parameters. A NULL `scope` is the default one.
EyrieError *eyrie_options_add_parameters(EyrieOptions *options,
                                         const char *scope,
                                         const char *path);

void eyrie_options_free(EyrieOptions *options);

// Starts the device, and runs the module's initialisers. NULL `options` are the defaults.
EyrieError *eyrie_session_new(const EyrieModule *module,
                              const EyrieOptions *options,
                              EyrieSession **out);

void eyrie_session_free(EyrieSession *session);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* EYRIE_H */
