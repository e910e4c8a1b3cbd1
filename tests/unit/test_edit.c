// The statement tree, and the edits that are written with it. A backtick marks the line in
// question.
#include "report/edit/apply.h"
#include "report/format/patch.h"
#include "report/phrase.h"
#include "unit.h"

#include <unistd.h>

#define KERNEL(body) "__global__ void k(int *a, int n)\n{\n" body "}\n"
#define DEF(body) "@cuda.jit\ndef k(a, n):\n" body
#define MARK '`'

static char folder[] = "/tmp/warpcheck-edit-XXXXXX";
static int failures;

static Point marked_line(const char *text)
{
    static int files;
    bool is_python = strstr(text, "def k") || strstr(text, "\"\"\"");
    Point point = {phrase("%s/%d.%s", folder, files++, is_python ? "py" : "cu"), NULL, 1};
    const char *mark = strchr(text, MARK);
    for (const char *at = text; at < mark; at++)
        point.line += *at == '\n';
    FILE *file = fopen(point.file, "w");
    EXPECT(file);
    fprintf(file, "%.*s%s", (int)(mark - text), text, mark + 1);
    fclose(file);
    source_tokens(point.file);
    unlink(point.file);
    return point;
}

static const Statement *at(const char *text)
{
    return tree_at(marked_line(text));
}

static bool spells(Span span, const char *text)
{
    return strcmp(span_text(span) ?: "", text) == 0;
}

static void compare(int line, bool is_written, const Edit *edits, const char *expected)
{
    const Edit *sorted = edits_in_order(edits);
    const char *result =
        sorted ? edits_applied(sorted, arrlenu(sorted), 0, edit_source(sorted).size) : "refused";
    if (is_written == (edits != NULL) && strcmp(result, expected ?: "refused") == 0)
        return;
    fprintf(stderr, "line %d gave:\n%s\n", line, result);
    failures++;
}

// `call` has the marked statement as `s`. With NULL for `expected`, it must refuse.
#define EDIT(text, call, expected)                     \
    do {                                               \
        const Statement *s = at(text);                 \
        Edit *list = NULL, **e = &list;                \
        bool is_written = call;                        \
        compare(__LINE__, is_written, list, expected); \
    } while (0)
#define BEFORE edit_insert_before(e, s, "B()")
#define AFTER edit_insert_after(e, s, "B()")
#define FIRST edit_insert_first(e, s, "B()")
#define LAST edit_insert_last(e, s, "B()")

// clang-format off
static void test_the_tree_of_c(void)
{
    const Statement *s = at(KERNEL("  int x = 1;\n  for (int i = 0; i < n; i++)\n    a[i] = f(x,\n`  n);\n  return;\n"));
    EXPECT(s->kind == STATEMENT_SIMPLE && s->is_braceless_body && s->first_line == 5 && s->last_line == 6);
    const Statement *loop = s->parent;
    EXPECT(loop->kind == STATEMENT_LOOP && spells(loop->condition, "i < n"));
    EXPECT(loop->previous->kind == STATEMENT_DECLARATION && loop->next->kind == STATEMENT_JUMP);
    EXPECT(loop->parent->kind == STATEMENT_FUNCTION && tree_common(s, loop->next) == loop->parent);

    s = at(KERNEL("  do {\n    n--;\n`  } while (n > 0);\n"));
    EXPECT(s->kind == STATEMENT_LOOP && spells(s->condition, "n > 0") && arrlen(s->children) == 1);
    s = at(KERNEL("  if (n) {\n`  } else if (a) {\n  } else n++;\n"));
    EXPECT(spells(s->condition, "a") && s->parent->kind == STATEMENT_ELSE && s->otherwise);
    s = at(KERNEL("  switch (n) {\n`  case A::b: n++; break;\n  default: done: n--;\n  }\n"));
    EXPECT(spells(s->span, "n++;") && spells(s->next->next->span, "n--;") && s->parent->kind == STATEMENT_SWITCH);
    s = at(KERNEL("  run(n, [=] __device__ (int i) -> void {\n`    a[i] = 1;\n  });\n  int b[2]{1, 2};\n"));
    EXPECT(s->parent->kind == STATEMENT_FUNCTION && s->parent->parent->next->kind == STATEMENT_DECLARATION);
    s = at("namespace n { template <int N = 4> struct S { int x;\nS() : x{1} {}\nvoid f() const {\n`x++;\n} }; }\n");
    EXPECT(s->parent->kind == STATEMENT_FUNCTION && !s->next && s->parent->parent->kind == STATEMENT_SCOPE);
    s = at(KERNEL("  UNROLL\n`  for (;;) { n++; }\n"));
    EXPECT(s->kind == STATEMENT_LOOP && s->first_line == 3 && span_is_empty(s->condition));
    Point line = marked_line(KERNEL("`  n++; if (n) a++; /* x; */\n"));
    EXPECT(tree_at(line)->next == tree_last_at(line) && tree_last_at(line)->kind == STATEMENT_IF);
    EXPECT(!at(KERNEL("`  // nothing\n")));
    at("}}} `if ( else do { case [ for");
}

static void test_the_tree_of_python(void)
{
    const Statement *s = at(DEF("    i = f(1,\n  2)\n    if i < n:\n        pass\n    elif n: a[0] = {1: 2}\n    else:\n`        return\n    a[i] = 1\n"));
    EXPECT(s->kind == STATEMENT_JUMP && s->parent->kind == STATEMENT_ELSE);
    const Statement *second = s->parent->parent, *first = second->parent->parent;
    EXPECT(spells(second->condition, "n") && arrlen(second->children) == 1 && spells(first->condition, "i < n"));
    EXPECT(first->previous->kind == STATEMENT_DECLARATION && first->next->first_line == 10);
    EXPECT(first->parent->kind == STATEMENT_FUNCTION);
    EXPECT(!at("x = \"\"\"\"\"\"\n`source = 'void k(int *a) { a[0] = 1; }'\n"));
}

static void test_insertions_in_c(void)
{
    EDIT(KERNEL("\t`n++; // why\n"), BEFORE && AFTER, KERNEL("\tB();\n\tn++; // why\n\tB();\n"));
    EDIT(KERNEL("  `n++; a++;\n"), AFTER, KERNEL("  n++; B(); a++;\n"));
    EDIT(KERNEL("  `n++; /* a\n b */\n"), AFTER, KERNEL("  n++; B(); /* a\n b */\n"));
    EDIT(KERNEL("  while (n) // why\n    `n--;\n"), BEFORE && AFTER,
         KERNEL("  while (n) { // why\n    B();\n    n--;\n    B();\n  }\n"));
    EDIT(KERNEL("  `while (n) n--;\n"), FIRST && LAST, KERNEL("  while (n) { B(); n--; B(); }\n"));
    EDIT(KERNEL("  `for (;;)\n    if (n)\n      n--;\n"), LAST && AFTER && edit_insert_last(e, s->children[0], "C()"),
         KERNEL("  for (;;) {\n    if (n) {\n      n--;\n      C();\n    }\n    B();\n  }\n  B();\n"));
    EDIT(KERNEL("  `while (n) {\n  }\n"), LAST, KERNEL("  while (n) {\n    B();\n  }\n"));
    EDIT(KERNEL("#pragma unroll\n  `for (;;) {}\n"), BEFORE, KERNEL("  B();\n#pragma unroll\n  for (;;) {}\n"));
    EDIT(KERNEL("#if A\n#pragma unroll\n#endif\n  `for (;;) {}\n"), BEFORE, NULL);
    EDIT("void f() {\r\n  `g();\r\n}", AFTER, "void f() {\r\n  g();\r\n  B();\r\n}");
    EDIT(KERNEL("  `try { f(); } catch (...) {}\n"), AFTER, KERNEL("  try { f(); } catch (...) {}\n  B();\n"));
    EDIT(KERNEL("  struct { int x; } s[] = {{1}};\n  `n++;\n"), !s->previous->previous && AFTER,
         KERNEL("  struct { int x; } s[] = {{1}};\n  n++;\n  B();\n"));
    EDIT("`int global;\n", AFTER, NULL);
    EDIT(KERNEL("  `n++;\n  a++;\n"), AFTER && edit_insert_before(e, s->next, "B()"), KERNEL("  n++;\n  B();\n  a++;\n"));
}

static void test_branches_of_an_if_directive(void)
{
    EDIT(KERNEL("#ifdef A\n  a++;\n#else\n  `n++;\n#endif\n"), !s->previous && BEFORE && AFTER,
         KERNEL("#ifdef A\n  a++;\n#else\n  B();\n  n++;\n  B();\n#endif\n"));
    EDIT(KERNEL("  `for (;;) {\n    n++;\n#ifdef A\n    a++;\n#endif\n  }\n"), LAST,
         KERNEL("  for (;;) {\n    n++;\n#ifdef A\n    a++;\n#endif\n    B();\n  }\n"));
    EDIT(KERNEL("#ifdef A\n  if (a) {\n#else\n  if (n) {\n#endif\n    `n++;\n  }\n  a++;\n"),
         spells(s->parent->condition, "n") && s->parent->next && AFTER,
         KERNEL("#ifdef A\n  if (a) {\n#else\n  if (n) {\n#endif\n    n++;\n    B();\n  }\n  a++;\n"));
    EDIT(KERNEL("#ifdef A\n  `if (a) {\n#else\n  if (n) {\n#endif\n  }\n"), AFTER, NULL);
    EDIT(KERNEL("#ifdef A\n  if (a)\n#endif\n  `n++;\n"), BEFORE, NULL);
    EDIT(KERNEL("  if (a)\n#ifdef A\n    a++;\n#else\n    `n++;\n#endif\n"), AFTER,
         KERNEL("  if (a)\n#ifdef A\n    a++;\n#else\n    { n++; B(); }\n#endif\n"));
}

static void test_insertions_in_python(void)
{
    EDIT(DEF("\t`a[0] = 1  # why"), AFTER, DEF("\ta[0] = 1  # why\n\tB()"));
    EDIT(DEF("  `i = 1\n"), edit_insert_before(e, s, "if n:\n\treturn"), DEF("  if n:\n    return\n  i = 1\n"));
    EDIT(DEF("  `for i in a:\n    if i:\n      n += 1\n\n  f()\n"), LAST && AFTER,
         DEF("  for i in a:\n    if i:\n      n += 1\n    B()\n  B()\n\n  f()\n"));
    EDIT(DEF("  `if n: n = 1\n"), FIRST && LAST && AFTER, DEF("  if n: B(); n = 1; B()\n  B()\n"));
    EDIT(DEF("  `try:\n    f()\n  except E:\n    g()\n  finally:\n    h()\n"), AFTER,
         DEF("  try:\n    f()\n  except E:\n    g()\n  finally:\n    h()\n  B()\n"));
    EDIT("@cuda.jit\n`def k():\n  f()\n", BEFORE, "B()\n@cuda.jit\ndef k():\n  f()\n");
    EDIT(DEF("  if n:\n    f()\n  `elif a:\n    g()\n"), BEFORE, NULL);
    EDIT(DEF("  \"\"\"Doc.\"\"\"\n  `f()\n"), edit_insert_first(e, s->parent, "B()"), DEF("  \"\"\"Doc.\"\"\"\n  B()\n  f()\n"));
}

static void test_kernels_in_strings(void)
{
    EDIT("k = f(r\"\"\"\n" KERNEL("  `n++;\n") "\"\"\", 'k')\n", AFTER, "k = f(r\"\"\"\n" KERNEL("  n++;\n  B();\n") "\"\"\", 'k')\n");
    EDIT("`k = \"\"\"void f() { g(); }\"\"\"\n", AFTER, "k = \"\"\"void f() { g(); B(); }\"\"\"\n");
    EDIT("k = f\"\"\"\n" KERNEL("  `n++;\n") "\"\"\"\n", AFTER, NULL);
    EDIT("k = \"\"\"\nvoid f() {{\n  `g();\n}}\"\"\"\n", AFTER, NULL);
    EDIT("k = \"\"\"\n" KERNEL("  `n++;\n") "\"\"\" % x\n", edit_insert_after(e, s, "n %= 2"), NULL);
    EDIT("k = \"\"\"\n" KERNEL("  `n++;\n") "\"\"\"\n", edit_include(e, s, "cuda/atomic"), NULL);
}

static void test_other_edits(void)
{
    EDIT(KERNEL("  `n++;\n  a++;\n"), edit_remove(e, s), KERNEL("  a++;\n"));
    EDIT(KERNEL("  `if (n) n++;\n"), edit_remove(e, s->children[0]), KERNEL("  if (n) {}\n"));
    EDIT(DEF("  `f()\n"), edit_remove(e, s), DEF("  pass\n"));
    EDIT(KERNEL("  `if (n <= 1) {} // \xe9\n"), edit_replace(e, s->condition, "n < 1"), KERNEL("  if (n < 1) {} // \xe9\n"));
    EDIT(DEF("  `while  n  :\n    f()\n"), edit_surround(e, s->condition, "(", ") and a"), DEF("  while  (n) and a  :\n    f()\n"));
    EDIT(KERNEL("  `a[n] = 1;\n"), edit_guard(e, s, s, "n"), KERNEL("  if (n) a[n] = 1;\n"));
    EDIT(KERNEL("  `int x = 1;\n\n  a[n] = x;\n"), edit_guard(e, s, s->next, "n"),
         KERNEL("  if (n) {\n    int x = 1;\n\n    a[n] = x;\n  }\n"));
    EDIT(KERNEL("  `int x = 1;\n  a[n] = x;\n"), edit_guard(e, s, s, "n"), NULL);
    EDIT(KERNEL("  `if (a) n++; else n--;\n"), edit_guard(e, s->children[0], s->children[0], "n"),
         KERNEL("  if (a) { if (n) n++; } else n--;\n"));
    EDIT(DEF("  `a[n] = 1\n"), edit_guard(e, s, s, "n"), DEF("  if n:\n    a[n] = 1\n"));
    EDIT("#include <a>\n#if B\n#include <b>\n#endif\n" KERNEL("  `n++;\n"), edit_include(e, s, "a") && edit_include(e, s, "b"),
         "#include <a>\n#include <b>\n#if B\n#include <b>\n#endif\n" KERNEL("  n++;\n"));
    EDIT(BYTE_ORDER_MARK KERNEL("  `n++;\n"), edit_include(e, s, "b"), BYTE_ORDER_MARK "#include <b>\n" KERNEL("  n++;\n"));
}
// clang-format on

static const char *patch_of(Report *report)
{
    static char *text;
    static size_t size;
    FILE *file = open_memstream(&text, &size);
    EXPECT(chdir(folder) == 0);
    arrput(report->about_files, patch_choose(report, "p"));
    EXPECT(patch_write(report, file) && fclose(file) == 0);
    return strstr(text, "@@");
}

static void test_a_patch_merges_equal_edits_and_leaves_out_a_rival(void)
{
    const Statement *s = at("void f() {\n`a;\nb;\nc;\nd;\ne;\nf;\ng;\nh;\ni; }");
    ReportFinding findings[4] = {0};
    for (int i = 0; i < 3; i++)
        EXPECT(edit_replace(&findings[i].edits, s->span, i < 2 ? "x;" : "y;"));
    EXPECT(edit_insert_after(&findings[1].edits, s, "B()"));
    EXPECT(edit_insert_after(&findings[2].edits, s->next, "C()"));
    EXPECT(edit_insert_last(&findings[3].edits, s->parent, "D()"));
    Report report = {0};
    for (size_t i = 0; i < COUNT_OF(findings); i++)
        arrput(report.findings, findings[i]);
    EXPECT(strcmp(patch_of(&report),
                  "@@ -1,5 +1,6 @@\n void f() {\n-a;\n+x;\n+B();\n b;\n c;\n d;\n"
                  "@@ -7,4 +8,4 @@\n f;\n g;\n h;\n-i; }\n\\ No newline at end of file\n"
                  "+i; D(); }\n\\ No newline at end of file\n") == 0);
    EXPECT(starts_with(report.about_files[0], "p repairs 3 of 4 findings"));
    EXPECT(strstr(report.findings[2].notes[0], "not in the patch"));
}

int main(void)
{
    EXPECT(mkdtemp(folder));
    test_the_tree_of_c();
    test_the_tree_of_python();
    test_insertions_in_c();
    test_branches_of_an_if_directive();
    test_insertions_in_python();
    test_kernels_in_strings();
    test_other_edits();
    test_a_patch_merges_equal_edits_and_leaves_out_a_rival();
    rmdir(folder);
    return failures > 0;
}
