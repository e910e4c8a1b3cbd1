// `warpcheck explain`: what a kind of finding means, from the manual's own page.
#pragma once

// With NULL, it lists the kinds.
void manual_explain(const char *kind);
