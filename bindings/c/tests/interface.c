// Every function of the header, used rightly and wrongly. `run` compiles its modules, and starts it
// in their folder.

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "eyrie.h"

static void expect(int line, EyrieError *error, EyrieStatus status, const char *words) {
    if (eyrie_error_status(error) != status || !strstr(eyrie_error_message(error), words)) {
        fprintf(stderr, "line %d: status %u, \"%s\"\n", line, (unsigned)eyrie_error_status(error),
                eyrie_error_message(error));
        exit(1);
    }
    eyrie_error_free(error);
}

#define OK(call) expect(__LINE__, call, EYRIE_STATUS_OK, "")
#define FAILS(call, status, words) expect(__LINE__, call, EYRIE_STATUS_##status, words)
#define INVALID(call, words) FAILS(call, INVALID_ARGUMENT, words)

static const size_t shape[] = {2, 2};
static const float a[] = {1, 2, 3, 4}, b[] = {10, 20, 30, 40};
static const float sum[] = {11, 22, 33, 44}, difference[] = {-9, -18, -27, -36};
static const EyrieTensor pair[] = {
    {EYRIE_ELEMENT_F32, 2, shape, a, sizeof a},
    {EYRIE_ELEMENT_F32, 2, shape, b, sizeof b},
};

// The function outlives its session and its module.
static EyrieFunction *open_function(const char *path, EyrieOptions *options, const char *name) {
    EyrieModule *module;
    EyrieSession *session;
    EyrieFunction *function;
    OK(eyrie_module_load(path, &module));
    OK(eyrie_session_new(module, options, &session));
    OK(eyrie_session_function(session, name, &function));
    eyrie_options_free(options);
    eyrie_module_free(module);
    eyrie_session_free(session);
    return function;
}

static void loading(void) {
    static char bytes[1 << 20];
    FILE *file = fopen("model.eyr", "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    EyrieModule *module = (EyrieModule *)bytes;
    FAILS(eyrie_module_load("absent\xff.eyr", &module), IO, "absent");
    assert(!module);
    FAILS(eyrie_module_from_bytes(bytes, size / 2, &module), INVALID_MODULE, "");
    FAILS(eyrie_module_from_bytes(NULL, 0, &module), INVALID_MODULE, "");
    INVALID(eyrie_module_from_bytes(NULL, 1, &module), "data is NULL");
    INVALID(eyrie_module_load(NULL, &module), "path is NULL");
    INVALID(eyrie_module_load("model.eyr", NULL), "out is NULL");

    OK(eyrie_module_from_bytes(bytes, size, &module));
    memset(bytes, 0, size);
    OK(eyrie_module_verify(module));
    const EyrieSignature *first = eyrie_module_signature(module, 0);
    assert(!strcmp(first->name, "main") && first->input_count == 2 && first->output_count == 2);
    const EyrieSpec *spec = first->inputs[1];
    assert(spec->is_tensor && spec->element == EYRIE_ELEMENT_F32 && spec->rank == 2);
    assert(spec->shape[0] == -1 && spec->symbols[0] && spec->shape[1] == 2 && !spec->symbols[1]);
    assert(!strcmp(eyrie_module_signature(module, 1)->outputs[0]->text, "i32[3]"));
    assert(!eyrie_module_signature(module, 2) && !eyrie_module_signature(NULL, 0));
    eyrie_module_free(module);
    eyrie_module_free(NULL);
}

static void *owned_results(void *function) {
    for (int trip = 0; trip < 50; trip++) {
        EyrieResults *first, *second;
        OK(eyrie_function_call(function, pair, 2, &first));
        const EyrieTensor fed[] = {*eyrie_results_get(first, 0), pair[1]};
        assert(fed[0].rank == 2 && fed[0].shape[0] == 2 && fed[0].size == sizeof sum);
        assert(!memcmp(fed[0].data, sum, sizeof sum) && !eyrie_results_get(first, 2));
        OK(eyrie_function_call(function, fed, 2, &second));
        eyrie_results_free(first);
        assert(!memcmp(eyrie_results_get(second, 1)->data, a, sizeof a));
        eyrie_results_free(second);
    }
    return NULL;
}

static void threads_share_a_function(void) {
    EyrieOptions *options = eyrie_options_new();
    OK(eyrie_options_set_threads(options, 3));
    EyrieFunction *function = open_function("model.eyr", options, NULL);
    pthread_t threads[4];
    for (int n = 0; n < 4; n++) pthread_create(&threads[n], NULL, owned_results, function);
    for (int n = 0; n < 4; n++) pthread_join(threads[n], NULL);

    EyrieResults *results;
    OK(eyrie_function_call(function, pair, 2, &results));
    eyrie_function_free(function);
    assert(!memcmp(eyrie_results_get(results, 0)->data, sum, sizeof sum));
    eyrie_results_free(results);
}

static void own_buffers(void) {
    EyrieFunction *function = open_function("model.eyr", NULL, "main");
    float memory[10] = {0};
    size_t got[2];
    EyrieBuffer outputs[] = {
        {EYRIE_ELEMENT_F32, memory, 6 * sizeof(float), got},
        {EYRIE_ELEMENT_F32, memory + 6, 4 * sizeof(float), NULL},
    };
    OK(eyrie_function_call_into(function, pair, 2, outputs, 2));
    assert(!memcmp(got, shape, sizeof shape) && !memcmp(memory, sum, sizeof sum) && memory[4] == 0);
    assert(!memcmp(memory + 6, difference, sizeof difference));

    const size_t no_rows[] = {0, 2};
    const EyrieTensor empty = {EYRIE_ELEMENT_F32, 2, no_rows, NULL, 0};
    const EyrieBuffer none = {EYRIE_ELEMENT_F32, NULL, 0, got};
    OK(eyrie_function_call_into(function, (EyrieTensor[]){empty, empty}, 2,
                                (EyrieBuffer[]){none, none}, 2));
    assert(got[0] == 0);

    INVALID(eyrie_function_call_into(NULL, pair, 2, outputs, 2), "function is NULL");
    INVALID(eyrie_function_call_into(function, NULL, 2, outputs, 2), "inputs is NULL");
    INVALID(eyrie_function_call_into(function, pair, 1, outputs, 2), "input");
    INVALID(eyrie_function_call_into(function, pair, 2, outputs, 1), "output");
    EyrieTensor inputs[] = {pair[0], pair[1]};
#define WRONG(field, value, words)                                                  \
    do {                                                                            \
        EyrieBuffer kept = outputs[1];                                              \
        field = value;                                                              \
        INVALID(eyrie_function_call_into(function, inputs, 2, outputs, 2), words);  \
        inputs[1] = pair[1], outputs[1] = kept;                                     \
    } while (0)
    WRONG(inputs[1].element, 999, "inputs[1]: 999 is not");
    WRONG(inputs[1].element, EYRIE_ELEMENT_I32, "i32");
    WRONG(inputs[1].size, 12, "inputs[1]");
    WRONG(inputs[1].size, SIZE_MAX, "inputs[1]");
    WRONG(inputs[1].shape, NULL, "inputs[1]: shape is NULL");
    WRONG(inputs[1].data, memory + 2, "outputs[0]: it overlaps inputs[1]");
    WRONG(outputs[1].data, memory + 5, "outputs[1]: it overlaps outputs[0]");
    WRONG(outputs[1].data, NULL, "outputs[1]: data is NULL");
    WRONG(outputs[1].capacity, 15, "15");
    WRONG(outputs[1].element, EYRIE_ELEMENT_I32, "i32");
    OK(eyrie_function_call_into(function, inputs, 2, outputs, 2));
    eyrie_function_free(function);
}

static void options(void) {
    EyrieModule *module;
    EyrieSession *session;
    EyrieFunction *function;
    EyrieResults *results;
    EyrieOptions *options = eyrie_options_new();
    INVALID(eyrie_options_set_device(options, "tpu"), "local-task");
    INVALID(eyrie_options_set_device(options, "\xff"), "UTF-8");
    FAILS(eyrie_options_add_parameters(options, NULL, "absent"), IO, "absent");
    OK(eyrie_options_set_device(options, "local-sync"));
    OK(eyrie_options_refuse_native_code(options));
    OK(eyrie_module_load("model.eyr", &module));
    FAILS(eyrie_session_new(module, options, &session), UNSUPPORTED, "");
    OK(eyrie_session_new(module, NULL, &session));
    INVALID(eyrie_session_function(session, "other", &function), "scale");
    eyrie_session_free(session);
    eyrie_module_free(module);

    OK(eyrie_module_load("portable.eyr", &module));
    INVALID(eyrie_session_new(module, options, &session), "parameter");
    eyrie_module_free(module);
    OK(eyrie_options_add_parameters(options, NULL, "weights.safetensors"));
    function = open_function("portable.eyr", options, "scale");
    assert(!strcmp(eyrie_function_signature(function)->name, "scale"));
    const int32_t x[] = {1, 2, 3}, y[] = {2, 60, 1200};
    const EyrieTensor input = {EYRIE_ELEMENT_I32, 1, (size_t[]){3}, x, sizeof x};
    OK(eyrie_function_call(function, &input, 1, &results));
    assert(!memcmp(eyrie_results_get(results, 0)->data, y, sizeof y));
    eyrie_results_free(results);
    eyrie_function_free(function);

    options = eyrie_options_new();
    OK(eyrie_options_set_memory_limit(options, 8));
    function = open_function("model.eyr", options, NULL);
    FAILS(eyrie_function_call(function, pair, 2, &results), OUT_OF_MEMORY, "limit");
    eyrie_function_free(function);
}

int main(void) {
    assert(eyrie_element_size(EYRIE_ELEMENT_COMPLEX_F32) == 8 && eyrie_element_size(999) == 0);
    loading();
    threads_share_a_function();
    own_buffers();
    options();
    printf("libeyrie %s passed\n", eyrie_version());
    return 0;
}
