// Turns tokens into the statements of tree.h.
#pragma once

#include "report/source/tree.h"

// `tokens` is an stb_ds array, in the file's order, that ends with a token with empty text.
const Statement *parse_statements(const Source *source, const Token **tokens);
