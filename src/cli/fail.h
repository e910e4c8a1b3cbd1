// How the command gives up: one message that names the cause and the way out, and status 125.
#pragma once

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
