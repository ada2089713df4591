// Recognises a drawn 5 with the module of examples/digits/model.onnx.

#include <stdio.h>
#include <stdlib.h>

#include "eyrie.h"

static const float image[8][8] = {
    {0, 0, 12, 16, 16, 16, 12, 0},
    {0, 2, 16, 4, 0, 0, 0, 0},
    {0, 6, 16, 12, 12, 4, 0, 0},
    {0, 4, 12, 8, 10, 16, 2, 0},
    {0, 0, 0, 0, 0, 12, 6, 0},
    {0, 0, 0, 0, 0, 12, 6, 0},
    {0, 2, 8, 4, 8, 16, 2, 0},
    {0, 0, 12, 16, 14, 4, 0, 0},
};

static void check(EyrieError *error) {
    if (error) {
        fprintf(stderr, "error: %s\n", eyrie_error_message(error));
        eyrie_error_free(error);
        exit(1);
    }
}

int main(int argc, char **argv) {
    EyrieModule *module;
    EyrieSession *session;
    EyrieFunction *function;
    check(eyrie_module_load(argc > 1 ? argv[1] : "digits.eyr", &module));
    check(eyrie_session_new(module, NULL, &session));
    check(eyrie_session_function(session, NULL, &function));

    const size_t shape[] = {1, 8, 8};
    const EyrieTensor input = {EYRIE_ELEMENT_F32, 3, shape, image, sizeof image};
    int64_t digit;
    float confidence;
    const EyrieBuffer outputs[] = {
        {EYRIE_ELEMENT_I64, &digit, sizeof digit, NULL},
        {EYRIE_ELEMENT_F32, &confidence, sizeof confidence, NULL},
    };
    check(eyrie_function_call_into(function, &input, 1, outputs, 2));
    printf("digit %d, with confidence %.2f\n", (int)digit, confidence);

    eyrie_function_free(function);
    eyrie_session_free(session);
    eyrie_module_free(module);
    return 0;
}
