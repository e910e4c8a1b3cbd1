// What each kind of finding means, from the manual's own page.
#pragma once

#include "finding/kinds.h"

// Its section in Markdown, from the words of its heading on.
const char *manual_section(Kind kind);
// The first paragraph of that, on one line; and the first sentence that describes the kind.
const char *manual_paragraph(Kind kind);
const char *manual_sentence(Kind kind);
