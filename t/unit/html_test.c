#include "base/text.h"
#include "check.h"
#include "html/html.h"

#define BASE "https://example.com/docs/guide/start.html?x=1"

static struct html_page convert(struct str html)
{
    return html_convert(arena, html, STR_NONE, STR(BASE));
}

#define assert_markdown(html, expected) assert_str(convert(STR(html)).markdown, expected)

TEST(structure_is_kept)
{
    assert_markdown("<h1>One<br>line<a href='#one'>¶</a></h1><p>A\n  <b>bold</b> x<sup>2</sup><p>B",
                    "# One line\n\nA bold x^2\n\nB\n");
    assert_markdown("<ol start=3><li>a<ul><li>b<li>c</ul><li>d</ol>after",
                    "3. a\n   - b\n   - c\n4. d\n\nafter\n");
    assert_markdown("x<blockquote><p>a<p>b</blockquote>y", "x\n\n> a\n>\n> b\n\ny\n");
    assert_markdown("<pre><code class='hl language-c'>\nif (a &lt; b)\r\n  ```</code></pre>"
                    "Use <code>a`b</code>, not <del>c</del>.",
                    "````c\nif (a < b)\n  ```\n````\n\nUse `` a`b ``, not ~~c~~.\n");
}

TEST(cells_stay_in_their_columns)
{
    assert_markdown("<table><caption>Cap</caption><tr><th colspan=2>A<th>B"
                    "<tr><td rowspan=2>1<td>a|b<td><p>x<p>y<td>more<tr><td>2<td>3</table>z",
                    "Cap\n\n| A | | B | |\n| --- | --- | --- | --- |\n| 1 | a\\|b | x y | more |\n"
                    "| | 2 | 3 |\n\nz\n");
    assert_markdown("<table><tr><td><h2>Laid out</h2>text<td>side</table>",
                    "## Laid out\n\ntext\nside\n");
}

TEST(what_no_reader_sees_is_dropped)
{
    assert_markdown("<head><title>T</title><style>p{}</style><script>if (a<b) x('</p>')</script>"
                    "<nav>menu</nav><footer>legal</footer><main>seen<!-- a > b --><p hidden>no"
                    "<p style='color:red; DISPLAY : none !important'>no<div aria-hidden=true>no"
                    "<div>no</div>no</div><svg><title>no</title><path/></svg><template><p>no"
                    "</template><footer>also</footer></main>",
                    "seen\n\nalso\n");
}

TEST(text_stays_text)
{
    assert_markdown("# *a* &lt;b&gt; [c](d) 2 * 3 < 4 snake_case",
                    "\\# \\*a* \\<b> [c\\](d) 2 * 3 < 4 snake_case\n");
    assert_markdown("&eacute;&#233;&#xE9;&#150;&#0;&#xD800;&nosuch; AT&T &amp &hearts;",
                    "ééé–��&nosuch; AT&T & ♥\n");
}

TEST(links_and_title)
{
    struct html_page page =
        convert(STR("<title> A &amp;\n B </title><nav><a href=/top>top</a></nav>"
                    "<a href='../é (1).html?a=1&amp;b=2&copy=3#f'> in </a>"
                    "<a href=' JavaScript:x()'>no</a> <img alt=cat src=//cdn.example.com/c.png>"));
    assert_str(page.title, "A & B");
    assert_int_equal(page.link_count, 2);
    assert_str(page.links[0], "https://example.com/top");
    assert_str(page.markdown,
               "[in](https://example.com/docs/%C3%A9%20%281%29.html?a=1&b=2&copy=3#f) no "
               "![cat](https://cdn.example.com/c.png)\n");
    assert_markdown("<base href=/v2/><a href=x>y</a>", "[y](https://example.com/v2/x)\n");
    assert_str(html_convert(arena, STR("<a href=x>y</a>"), STR_NONE, STR_NONE).markdown,
               "[y](x)\n");
}

TEST(encodings)
{
    assert_markdown("caf\xe9 \x80", "café €\n");
    assert_markdown("\xef\xbb\xbf<meta charset=latin1>café", "café\n");
    assert_markdown("\xff\xfe<\0p\0>\0\xe9\0", "é\n");
    assert_markdown("<META content='text/html; charset=KOI8-R'>\xc4\xc1", "да\n");
    assert_markdown("\xff\xfe"
                    "a\0\0\xd8z\0\0\0!\0",
                    "a�z!\n");
    assert_markdown("\xff\xfe\0\0\xe9\0\0\0", "é\n");
    assert_markdown("<meta charset=windows-1255>\xf9\xec\xe5\xed", "שלום\n");
    assert_markdown("café olé \xff", "café olé �\n");
    assert_markdown("<meta charset='utf-8'>a\xffz", "a�z\n");
    assert_str(html_convert(arena, STR("<meta charset=utf-8>\x93\xfa"), STR("Shift_JIS"), STR_NONE)
                   .markdown,
               "日\n");
}

TEST(no_nesting_loses_text)
{
    static const char *const tags[] = {"<div>",  "<ul><li>", "<blockquote>", "<table><tr><td>",
                                       "<code>", "<x-y>",    "<a href=x>",   "<b></i>"};
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        struct buf html = {.arena = arena};
        for (int depth = 0; depth < 30000; depth++) {
            buf_puts(&html, tags[i]);
        }
        buf_puts(&html, "deepest");
        struct str markdown = convert(buf_str(&html)).markdown;
        assert_non_null(str_find(markdown, STR("deepest")));
        assert_in_range(markdown.len, 8, 100);
    }
}

TEST(any_soup_keeps_every_word)
{
    static const char *const names[] = {"p",          "div", "table", "tr",  "td",    "caption",
                                        "ul",         "li",  "h2",    "pre", "code",  "del",
                                        "blockquote", "br",  "ol",    "b",   "tbody", "a href=x"};
    for (int round = 0; round < 3000; round++) {
        struct buf html = {.arena = arena};
        for (int word = 0; word < 12; word++) {
            for (size_t tags = random_below(4); tags; tags--) {
                buf_printf(&html, "<%s%s>", random_below(3) ? "" : "/",
                           names[random_below(COUNT_OF(names))]);
            }
            buf_printf(&html, "é%c", 'A' + word);
        }
        struct str markdown = convert(buf_str(&html)).markdown;
        assert_true(text_is_storable(markdown));
        for (int word = 0; word < 12; word++) {
            if (!str_find(markdown, arena_printf(arena, "é%c", 'A' + word))) {
                fail_msg("%.*s", STR_FMT(buf_str(&html)));
            }
        }
    }
}

RUN(CASE(structure_is_kept), CASE(cells_stay_in_their_columns),
    CASE(what_no_reader_sees_is_dropped), CASE(text_stays_text), CASE(links_and_title),
    CASE(encodings), CASE(no_nesting_loses_text), CASE(any_soup_keeps_every_word))
