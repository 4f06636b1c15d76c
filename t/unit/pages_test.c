#include "base/buf.h"
#include "base/text.h"
#include "check.h"
#include "pages/chunks.h"
#include "pages/file_text.h"
#include "pages/link_address.h"
#include "pages/path.h"
#include "pages/tame.h"

#define assert_text(actual, expected)                                                              \
    assert_string_equal(arena_printf(arena, "%.*s", STR_FMT(actual)).ptr, expected)

static struct str random_mix(unsigned *seed, const char *const *parts, size_t count, int length)
{
    struct buf text = {.arena = arena};
    for (int left = rand_r(seed) % length; left > 0; left--) {
        buf_puts(&text, parts[(size_t)rand_r(seed) % count]);
    }
    return buf_str(&text);
}

TEST(paths_have_one_form)
{
    static const char *const cases[][2] = {
        {"/a/b.md", "a/b"}, {"a.MarkDown", "a"},  {"a.md.mdx", "a"},     {"a/b/", "a/b"},
        {"v1.2", "v1.2"},   {"a.md/b", "a.md/b"}, {"e\u0301", "\u00e9"}, {"A b", "A b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str path;
        assert_null(path_of_page(arena, str_from(cases[i][0]), &path));
        assert_text(path, cases[i][1]);
    }
}

TEST(bad_paths_are_refused)
{
    static const char *const cases[] = {"",     ".md",   "//a",       "a//",    "a/..",
                                        "..md", "a/.md", ".git/a",    "a\tb",   "a\x7f",
                                        "a\\b", "\xff",  "a\xc2\x85", "a\u2028"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str path;
        assert_non_null(path_of_page(arena, str_from(cases[i]), &path));
    }
}

TEST(a_stored_path_names_itself)
{
    static const char *const parts[] = {"a", "e", "/", ".", ".md", ".MDX", "\u0301", " ", "\u212a"};
    unsigned seed = 1;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        struct str path;
        struct str again;
        if (!path_of_page(arena, random_mix(&seed, parts, COUNT_OF(parts), 8), &path)) {
            assert_null(path_of_page(arena, path, &again));
            assert_true(str_eq(path, again));
            accepted++;
        }
    }
    assert_true(accepted > 1000);
}

TEST(titles_come_from_front_matter_or_a_heading)
{
    static const char *const cases[][2] = {
        {"---\ntitle: A # note\n---\n# B", "A"},
        {"\uFEFF---\r\nTitle: 'It''s'\r\n---\r\n", "It's"},
        {"---\ntitle: >\n  Two\n  lines\n---", "Two lines"},
        {"---\na: title\nb: {title: No}\nc: [title]\ntitle: \"Y\\0s\"\n---\n", "Y s"},
        {"---\ntitle: [a]\n---\n# B", "B"},
        {"---\n# comment\n: [\n---\n# B", "B"},
        {"---\n---\n# B", "B"},
        {"+++\ndraft = true\ntitle = \"A = \\\"B\\\"\"\n+++\n", "A = \"B\""},
        {"+++\n[menu]\ntitle = 'No'\n+++\n", ""},
        {"\uFEFF# A", "A"},
        {"## A\nB\nC\n===\n", "B C"},
        {"```\n# code\n```\n> # quote\n\n# *A* `b` [c](d) <br> &amp; &#233;", "A b c & \u00e9"},
        {"# Caf&eacute;&nbsp;&mdash; &LT;&fjlig;&gt; &made; &#0;", "Café — <fj> &made; \uFFFD"},
        {"#\ntext", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str title = outline_read(arena, str_from(cases[i][0])).title;
        assert_text(title, cases[i][1]);
    }
}

TEST(a_link_may_spell_its_page_with_entities)
{
    struct written_link link = {.syntax = LINK_URL,
                                .place = STR("caf&eacute;&#x5F;&*a*;&made;.md")};
    struct link_address address;
    assert_true(link_address(arena, STR("a/b"), &link, &address));
    assert_text(address.target, "a/café_&*a*;&made;");
}

TEST(chunks_follow_headings)
{
    static const char *const expected[][2] = {{"", "intro"},
                                              {"A > B", "# A\n\n## B\nb"},
                                              {"A > B > C", "#### C\nc"},
                                              {"A > D", "D\n--\nd"}};
    struct outline outline =
        outline_read(arena, STR("intro\n# A\n\n## B\nb\n#### C\nc\n\nD\n--\nd"));
    const struct search_chunk *chunk = chunks_of(arena, &outline);
    for (size_t i = 0; i < COUNT_OF(expected); i++, chunk = chunk->next) {
        assert_text(chunk->heading_path, expected[i][0]);
        assert_text(chunk->text, expected[i][1]);
    }
    assert_null(chunk);
}

TEST(chunks_hold_all_of_any_page)
{
    static const char *const parts[] = {"\n",   "\r\n", "\n\n", "\n# ", "\n### ", "\n---\n", "```",
                                        "> ",   "- ",   "word", " ",    "\u6f22", "[",       "](",
                                        "&#0;", "<a>",  "*",    "\\",   "\r",     "&#xD800;"};
    unsigned seed = 2;
    for (int round = 0; round < 300; round++) {
        struct str body = random_mix(&seed, parts, COUNT_OF(parts), 3000);
        struct outline outline = outline_read(arena, body);
        struct str rest = str_trim(body);
        for (const struct search_chunk *chunk = chunks_of(arena, &outline); chunk;
             chunk = chunk->next) {
            assert_true(chunk->text.len <= CHUNK_MAX_BYTES);
            assert_true(text_is_storable(chunk->text) && text_is_storable(chunk->heading_path));
            assert_true(str_eq(chunk->text, str_head(rest, chunk->text.len)));
            rest = str_trim(str_skip(rest, chunk->text.len));
        }
        assert_int_equal(rest.len, 0);
    }
}

static struct str repeated(const char *part, int times, const char *ending)
{
    struct buf text = {.arena = arena};
    while (times-- > 0) {
        buf_puts(&text, part);
    }
    buf_puts(&text, ending);
    return buf_str(&text);
}

TEST(only_costly_markdown_is_tamed)
{
    struct str ordinary = repeated("-", 100, " \n> - [a](b)\n");
    assert_true(str_eq(markdown_tame(arena, ordinary), ordinary));

    const struct str costly[] = {repeated("[a]\n", 100000, "# [Title](b)"),
                                 repeated("- ", 100, "a\n# [Title](b)")};
    for (size_t i = 0; i < COUNT_OF(costly); i++) {
        assert_false(str_eq(markdown_tame(arena, costly[i]), costly[i]));
        struct str title = outline_read(arena, costly[i]).title;
        assert_text(title, "Title");
    }
}

TEST(tiny_sections_are_joined)
{
    struct outline outline = outline_read(arena, repeated("# a\n", 100000, ""));
    size_t count = 0;
    for (const struct search_chunk *chunk = chunks_of(arena, &outline); chunk;
         chunk = chunk->next) {
        count++;
    }
    assert_in_range(count, 200, 5000);
}

TEST(files_are_decoded_or_explained)
{
    struct file_text text;
    assert_null(file_text_decode(arena, STR("\xFF\xFE\0\0\xE9\0\0\0"), NULL, &text));
    assert_text(text.body, "\u00e9");
    assert_true(text.has_bom);
    assert_null(file_text_decode(arena, STR("\xEF\xBB\xBF"), NULL, &text));
    assert_text(text.body, "");

    char euros[500];
    memset(euros, 0x80, sizeof euros);
    assert_null(file_text_decode(arena, (struct str){euros, sizeof euros}, "cp1252", &text));
    assert_int_equal(text.body.len, 3 * sizeof euros);

    assert_non_null(strstr(file_text_decode(arena, STR("\xFF\xFEz"), NULL, &text), "UTF-16LE"));
    assert_non_null(strstr(file_text_decode(arena, STR("\0z"), NULL, &text), "UTF-16BE"));
    assert_non_null(strstr(file_text_decode(arena, STR("\n\n\xE9"), NULL, &text), "line 3"));
}

RUN(CASE(paths_have_one_form), CASE(bad_paths_are_refused), CASE(a_stored_path_names_itself),
    CASE(titles_come_from_front_matter_or_a_heading), CASE(a_link_may_spell_its_page_with_entities),
    CASE(chunks_follow_headings), CASE(chunks_hold_all_of_any_page),
    CASE(only_costly_markdown_is_tamed), CASE(tiny_sections_are_joined),
    CASE(files_are_decoded_or_explained))
