// What a line of the user's code does: which arrays it reads and assigns, and what it passes to a
// call or a launch. Like declaration.h, it answers "unknown" when no pattern fits.
#pragma once

#include "report/source/source.h"

// One mention of a variable, with its subscripts and members: a[i].x, *p, sum.
typedef struct {
    const char *name;
    Span whole;
    Span subscripts;        // with their brackets; may be empty
    bool is_element;        // it has a subscript, a star or an arrow
    bool is_address;        // it follows an &, or is the first argument of a call
    const char *assignment; // "=", "+=", "++" and so on if it is assigned; else NULL
    Span value;             // what is assigned
} Mention;

// The mentions in a span, in order, as an stb_ds array. With a `name`, only that variable's.
Mention *statement_mentions(Span span, const char *name);

// The target of a simple statement's outermost assignment, whatever its form: at(i), *(p + 1). Its
// name is that of its first token, or NULL if the statement is no assignment.
Mention statement_assignment(Span statement);

// An argument of the call of `function` on a line. Empty unless there is exactly one such call.
Span statement_argument(Point call, const char *function, uint32_t index);

// Of the launch on a line: an argument of the kernel, or one of those between <<< and >>>.
Span statement_launch_argument(Point launch, uint32_t index);
Span statement_launch_setting(Point launch, uint32_t index);

// The variable in an argument such as (void **)&name; NULL for anything more complex.
const char *statement_variable(Span argument);

// The tokens from the start of the function that holds `point`, to the end of that line or of the
// function.
Span statement_function_up_to(Point point);
Span statement_function(Point point);

// The first line between two others of one file that surely holds a block barrier; else 0.
uint32_t statement_barrier_between(Point first, Point last);

// The line of the innermost loop around both points; else 0.
uint32_t statement_loop_around(Point first, Point last);
