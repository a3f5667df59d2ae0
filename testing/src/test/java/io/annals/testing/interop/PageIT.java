package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.options.AriaRole;
import com.microsoft.playwright.options.BoundingBox;
import com.microsoft.playwright.options.ColorScheme;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.NamedCsvRecord;
import io.annals.testing.rig.PageClient;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Shell;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The web page in Chromium, with JavaScript switched off. Each view is compared with the command that it shows. */
@Tag("interop")
class PageIT {
    private static final String CUSTOMERS = "?table=shop.customers";

    /** Reads a table's rows, each as its values by their headings. A value is what the command would print. */
    private static final String READ_ROWS = """
            table => {
              const names = [...table.querySelectorAll('th')].map(th => th.textContent);
              const value = td => td.matches('.null, .empty, .blank') ? ''
                  : td.matches('.parts') ? td.innerText
                  : td.querySelector('time')?.dateTime ?? td.querySelector('.mask')?.title ?? td.querySelector('bdi')?.textContent ?? td.innerText;
              return [...table.tBodies[0].rows].map(tr => Object.fromEntries([...tr.cells].map((td, i) => [names[i], value(td)])));
            }""";

    @TempDir
    static Path folder;

    private static Project project;
    private static Project.Running server;
    private static URI printed;
    private static Playwright playwright;
    private static Browser chromium;

    private final List<String> complaints = new ArrayList<>();
    private Page page;

    @BeforeAll
    static void start() throws Exception {
        project = PageShop.fill(folder, Rig.topic(1));
        server = project.start("ui");
        printed = new PageClient(server::output).printed();
        playwright = Playwright.create(new Playwright.CreateOptions()
                .setEnv(Map.of(
                        "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD",
                        "1",
                        "PLAYWRIGHT_NODEJS_PATH",
                        Rig.root().resolve("testing/target/tools/node/bin/node").toString())));
        String found = Processes.run(new ProcessBuilder("sh", "-c", "command -v chromium"))
                .succeeded()
                .out();
        chromium = playwright
                .chromium()
                .launch(new BrowserType.LaunchOptions()
                        .setExecutablePath(Path.of(found.strip()))
                        .setTimeout((double) Rig.PATIENCE.toMillis()));
    }

    @AfterAll
    static void stop() {
        playwright.close();
        assertThat(server.stop().succeeded().err()).doesNotContain("Failed");
    }

    @BeforeEach
    void openThePrintedAddress() {
        page = chromium.newContext(new Browser.NewContextOptions().setJavaScriptEnabled(false))
                .newPage();
        page.setDefaultTimeout((double) Rig.PATIENCE.toMillis());
        page.onConsoleMessage(message -> {
            if (!message.text().contains("status of 400")) {
                complaints.add(message.text());
            }
        });
        page.onRequest(request -> {
            if (!request.url().startsWith(printed.resolve("/").toString())) {
                complaints.add("It has fetched " + request.url());
            }
        });
        page.navigate(printed.toString());
    }

    @AfterEach
    void nothingWasFetchedOrRefused() {
        page.context().close();
        assertThat(complaints).isEmpty();
    }

    @Test
    void tablesHasTheStatus() throws Exception {
        List<Map<String, String>> status = csv(run("status"));

        assertThat(page.locator(".status h2").allInnerTexts()).isEqualTo(column(status, "table"));
        assertThat(page.locator(".status span.state").allInnerTexts()).isEqualTo(column(status, "state"));
        assertThat(column(status, "open_rejects")).containsExactly("1", "1", "0", "0");
        assertThat(page.locator(".status a.state").allInnerTexts()).containsExactly("1 reject", "1 reject");
        assertThat(page.locator(".status").nth(1).innerText())
                .contains(status.get(1).get("lag") + " records", "No job is reading");
        assertThat(page.locator(".status").nth(3).locator("time").first().getAttribute("datetime"))
                .isEqualTo(status.get(3).get("complete_through"));
        assertThat(page.locator(".notice").innerText()).isEqualTo("2 of 4 tables need attention.");
        List<Map<String, String>> downloaded = csv(download("status"));
        Stream.concat(status.stream(), downloaded.stream())
                .forEach(row -> row.keySet().removeAll(Set.of("lag_seconds", "read_up_to")));
        assertThat(downloaded).isEqualTo(status);
        click("See the restated versions");
        assertThat(rows()).hasSize(Integer.parseInt(status.get(0).get("restated_since_tag")));
    }

    @Test
    void rowsHasThoseOfAnyTimeInPages() throws Exception {
        click("shop.customers");
        assertThat(page.locator("a[rel=next]").getAttribute("href")).containsPattern("as-of=\\d{4}-");
        assertAgrees("rows");
        page.navigate(address("/rows" + CUSTOMERS));
        submit("As of", "2024-03-10");

        assertThat(page.locator("h1").innerText()).isEqualTo("Rows as of 2024-03-10 00:00:00 UTC");
        assertThat(rows().get(0)).containsEntry("name", PageShop.MARKUP).containsEntry("city", PageShop.FORMULA);
        assertThat(download("rows")).contains("\"'=HYPERLINK(");
        assertThat(assertAgrees("rows")).hasSizeGreaterThan(50);
        submit("As known at", "audit");
        List<Locator> cities = page.locator("tbody td:nth-child(4)").all().subList(1, 4);
        assertThat(cities.stream().map(Locator::innerText)).containsExactly("null", "empty text", "null");
        assertThat(Stream.concat(
                                cities.stream(),
                                Stream.of(page.locator("td.masked").first()))
                        .map(PageIT::look))
                .doesNotHaveDuplicates();

        page.getByLabel("Filter").selectOption("email");
        submit("equals", "7@example.com");
        submit("As of", "");
        page.getByLabel("and", new Page.GetByLabelOptions().setExact(true)).selectOption("tier");
        submit("equals", "gold");
        assertThat(column(assertAgrees("rows"), "credit")).containsExactly("750.00", "1200.00");
        submit("id", "8");
        assertThat(page.locator(".nothing-found").innerText()).contains("No rows match");
    }

    @Test
    void aWrongKeyOrTimeGetsAMessageBesideItsField() {
        page.navigate(address(
                "/rows" + CUSTOMERS + "&key.id=seven&as-of=yesterday&known-at=audti&column=credit&value=%3Cb%3E"));

        assertThat(message("id")).contains("\"seven\" is not an INT");
        assertThat(message("As of")).contains("\"yesterday\" is not a date or time");
        assertThat(message("As known at")).contains("Did you mean 'audit'?");
        assertThat(page.locator(".filter .wrong small").innerText()).contains("\"<b>\" is not a DECIMAL");
        assertThat(page.locator("table, code").count()).isZero();
        page.navigate(address("/changes" + CUSTOMERS + "&from=2024-05-01&to=2024-04-01"));
        assertThat(message("From")).contains("From is after To");
    }

    @Test
    void aKeyHasItsVersionsGapsAndRecordsAsKnownTodayAndAtATag() throws Exception {
        page.navigate(address("/rows" + CUSTOMERS));
        click("7");
        submit("Compare with what was known at", "audit");

        assertVersions("today", "versions");
        assertVersions("then", "known");
        assertThat(page.locator("#today mark").allInnerTexts())
                .containsExactly("1200.00", "gold", "Riga", "silver", "750.00");
        assertThat(page.locator("#today .gap time").allInnerTexts())
                .containsExactly("2024-07-01 00:00:00 UTC", "2024-08-15 00:00:00 UTC");
        assertThat(page.locator("#today-axis a").evaluateAll("all => all.map(a => a.getAttribute('class')).join()"))
                .isEqualTo("version,differs,differs,gap,version,version");
        BoundingBox gap = page.locator("#today-axis .gap rect").boundingBox();
        assertThat(page.locator("#then-axis .gap rect").boundingBox().x).isEqualTo(gap.x);
        assertThat(page.locator("#today-axis rect").first().boundingBox().width / gap.width)
                .isCloseTo(46 / 45.0, Offset.offset(0.05));

        page.locator("#today-3 a").click();
        assertThat(column(assertAgrees("records"), "origin"))
                .containsExactly("load 2, late.jsonl:1", "load 1, customers.jsonl:8");
        page.navigate(address("/key" + CUSTOMERS + "&key.id=8"));
        page.locator("#today-1 a").click();
        assertThat(column(assertAgrees("records"), "correction"))
                .containsExactly("", "retraction 1 (<b>Wrong</b> customer)");
    }

    @Test
    void eachBarOfTheChangesLeadsToItsKeys() throws Exception {
        page.navigate(address("/changes" + CUSTOMERS));
        assertThat(page.locator("#by-column a").first().getAttribute("href"))
                .containsPattern("from=\\d{4}-.*to=\\d{4}-");
        submit("From", "2024-03-10");
        submit("To", "2024-09-01");
        assertCharts();
        assertThat(column(assertAgrees("changes"), "after")).contains("@" + PageShop.MARKUP);
        click("Back to the charts");
        page.locator("#by-column a")
                .filter(new Locator.FilterOptions().setHasText("city"))
                .click();
        assertThat(column(assertAgrees("changes"), "id")).containsOnly("1", "7");
        click("Back to the charts");
        page.locator("#by-month a[title^='2024-07']").click();
        assertThat(column(assertAgrees("changes"), "id")).contains("7").doesNotContain("1");
        page.navigate(address("/changes" + CUSTOMERS));

        page.getByLabel("Restated since the tag").selectOption("audit");
        page.getByText("Compare with the tag").click();
        assertCharts();
        List<Map<String, String>> restated = csv(run("changes"));
        assertThat(download("changes")).isEqualTo(run("changes"));
        Stream.of("id", "change", "valid_from", "valid_to_before", "valid_to_after", "cause")
                .forEach(name -> assertThat(column(rows(), name)).isEqualTo(column(restated, name)));
        page.locator("#by-column a").click();
        assertThat(rows())
                .singleElement()
                .satisfies(row -> assertThat(row)
                        .containsEntry("before", "city null")
                        .containsEntry("after", "city " + PageShop.MARKUP));
        click("2");
        assertThat(page.locator("#then h2").innerText()).isEqualTo("As known at audit");
    }

    @Test
    void rejectsAndTheLogKeepTextAsText() throws Exception {
        page.navigate(address("/rejects?table=shop.orders"));
        Map<String, String> reject = csv(run("rejects")).get(0);

        assertThat(rows())
                .containsExactly(Map.of(
                        "place",
                        reject.get("source") + ", partition 0, offset 1",
                        "reason",
                        reject.get("reason"),
                        "raw",
                        PageShop.MARKUP,
                        "recorded_at",
                        reject.get("recorded_at")));
        assertThat(download("rejects")).isEqualTo(run("rejects"));
        assertThat(page.locator(".remedies code").innerText()).contains("annals run", "--from earliest");
        click("Rows");
        assertThat(assertAgrees("rows").get(0)).containsEntry(PageShop.MARKUP_COLUMN, PageShop.MARKUP);
        page.navigate(address("/log"));
        assertThat(column(assertAgrees("log"), "reason")).contains(PageShop.MARKUP, PageShop.FORMULA);
    }

    @Test
    void itCopesWithAWideTableAndALongPast() throws Exception {
        page.navigate(address("/rows?table=shop.wide"));
        assertThat(assertAgrees("rows").get(0)).hasSize(PageShop.COLUMNS + 3);
        page.navigate(address("/key?table=shop.wide&key.id=3"));
        assertThat(page.locator("mark").innerText()).isEqualTo("last1");
        assertThat(page.locator("mark").boundingBox().x).isLessThan(page.viewportSize().width);

        page.navigate(address("/key?table=shop.sensors&key.id=boiler"));
        assertThat(page.content().length()).isLessThan(200_000);
        assertThat(column(rows(), "reading")).startsWith("100000").endsWith("99951");
        click("Older");
        assertThat(column(rows(), "reading")).startsWith("99950");
        assertThat(page.locator("mark").count()).isEqualTo(50);
        submit("Find the version of", "2024-01-01 16:40:30");
        assertThat(page.locator(".wanted mark").innerText()).isEqualTo("1000");
        page.locator("#today-axis a").first().click();
        assertThat(column(rows(), "reading")).endsWith("1");
        assertThat(download("versions")).hasLineCount(PageShop.VERSIONS + 1).isEqualTo(run("versions"));
    }

    @Test
    void theKeyboardAloneGetsFromTheTablesToAVersionsRecords() {
        tabTo("Skip to the content");
        tabTo("shop.customers");
        enter("/rows");
        tabTo("key.id");
        page.keyboard().type("7");
        enter("key.id=7");
        tabTo("7");
        enter("/key");
        tabTo("see records");
        enter("/records");

        assertThat(column(rows(), "credit")).containsExactly("1200.00");
    }

    @Test
    void eachViewFitsAPhoneAndFollowsTheTheme() {
        Map<String, String> views = Map.of(
                "tables", "/",
                "rows", "/rows" + CUSTOMERS + "&known-at=audit",
                "key", "/key" + CUSTOMERS + "&key.id=7&known-at=audit",
                "records", "/records" + CUSTOMERS + "&key.id=8",
                "changes", "/changes" + CUSTOMERS + "&from=2024-02-01&to=2024-12-01",
                "restated", "/changes" + CUSTOMERS + "&since=audit",
                "rejects", "/rejects" + CUSTOMERS,
                "log", "/log",
                "wide", "/key?table=shop.wide&key.id=3",
                "long", "/key?table=shop.sensors&key.id=boiler");
        views.forEach((name, view) -> {
            page.navigate(address(view));
            Set<Object> backgrounds = new HashSet<>();
            for (ColorScheme theme : List.of(ColorScheme.LIGHT, ColorScheme.DARK)) {
                for (int width : List.of(1200, 360)) {
                    page.emulateMedia(new Page.EmulateMediaOptions().setColorScheme(theme));
                    page.setViewportSize(width, 800);
                    String file = name + "-" + theme.name().toLowerCase(Locale.ROOT) + "-" + width + ".png";
                    page.screenshot(new Page.ScreenshotOptions()
                            .setFullPage(true)
                            .setPath(Path.of("target/screenshots", file)));
                    assertThat(page.evaluate("document.documentElement.scrollWidth"))
                            .as(file)
                            .isEqualTo(width);
                    backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"));
                }
            }
            assertThat(backgrounds).hasSize(2);
            assertThat(page.content()).doesNotContain("not-for-the-page", "@example.com", "<script");
        });
    }

    /** Asserts that the download and all pages from this one on have the command's rows, and returns them. It ends on the last page. */
    private List<Map<String, String>> assertAgrees(String question) throws Exception {
        String output = run(question);
        assertThat(download(question)).isEqualTo(output);
        List<Map<String, String>> shown = new ArrayList<>(rows());
        while (page.locator("a[rel=next]").count() > 0) {
            click("Next");
            shown.addAll(rows());
        }
        assertThat(shown).isNotEmpty().isEqualTo(csv(output));
        return shown;
    }

    private void assertVersions(String lane, String question) throws Exception {
        assertThat(download(question)).isEqualTo(run(question));
        List<Map<String, String>> versions = csv(run(question));
        Collections.reverse(versions);
        List<Map<String, String>> shown = new ArrayList<>(rows("#" + lane + " table"));
        shown.removeIf(row -> row.get("Version").equals("No version"));
        Map.of(
                        "From",
                        "valid_from",
                        "To",
                        "valid_to",
                        "tier",
                        "tier",
                        "city",
                        "city",
                        "email",
                        "email",
                        "credit",
                        "credit")
                .forEach((heading, name) ->
                        assertThat(column(shown, heading)).isNotEmpty().isEqualTo(column(versions, name)));
    }

    private void assertCharts() throws Exception {
        assertThat(download("summary")).isEqualTo(run("summary"));
        assertThat(page.locator(".charts a").all().stream().map(bar -> bar.getAttribute("title")))
                .hasSizeGreaterThan(5)
                .isEqualTo(csv(run("summary")).stream()
                        .map(bar -> bar.get("value") + ": " + bar.get("count"))
                        .toList());
    }

    /** What the command that the page shows prints as CSV. */
    private String run(String question) throws Exception {
        String command = page.locator("#" + question + "-command code").innerText();
        return project.call(Shell.arguments(command, "--output", "csv"))
                .succeeded()
                .out();
    }

    private String download(String question) throws IOException {
        return Files.readString(page.waitForDownload(() -> page.click("#" + question + "-command a"))
                .path());
    }

    /** The rows of guarded CSV, without the guards. An open end is empty, however the table stores it. */
    private static List<Map<String, String>> csv(String text) {
        List<Map<String, String>> rows = new ArrayList<>();
        for (NamedCsvRecord line : CsvReader.builder().ofNamedCsvRecord(text)) {
            Map<String, String> row = new HashMap<>(line.getFieldsAsMap());
            row.replaceAll((name, value) -> value.replaceFirst("^'(?=[=+@-])|^9999-12-31T00:00:00Z$", ""));
            rows.add(row);
        }
        return rows;
    }

    private List<Map<String, String>> rows() {
        return rows("table");
    }

    @SuppressWarnings("unchecked")
    private List<Map<String, String>> rows(String table) {
        page.waitForLoadState();
        return (List<Map<String, String>>) page.locator(table).evaluate(READ_ROWS);
    }

    private static List<String> column(List<Map<String, String>> rows, String name) {
        return rows.stream().map(row -> row.get(name)).toList();
    }

    private static Object look(Locator cell) {
        return cell.locator("> *")
                .evaluate(
                        "value => ['color', 'background', 'border', 'font-style'].map(name => getComputedStyle(value)[name]).join()");
    }

    private static String address(String view) {
        return printed.resolve(view).toString();
    }

    private void click(String link) {
        page.getByRole(AriaRole.LINK, new Page.GetByRoleOptions().setName(link).setExact(true))
                .first()
                .click();
        page.waitForLoadState();
    }

    private Locator field(String label) {
        return page.getByLabel(label, new Page.GetByLabelOptions().setExact(true))
                .last();
    }

    private void submit(String label, String value) {
        field(label).fill(value);
        field(label).locator("xpath=ancestor::form/button").click();
        page.waitForLoadState();
    }

    private String message(String label) {
        assertThat(field(label).getAttribute("aria-invalid")).isEqualTo("true");
        return page.locator("#" + field(label).getAttribute("aria-describedby")).innerText();
    }

    private void enter(String partOfAddress) {
        page.keyboard().press("Enter");
        page.waitForURL(url -> url.contains(partOfAddress));
    }

    /** Presses the tab key until a link or a field of some name has the focus, which must show. */
    private void tabTo(String name) {
        for (int presses = 0; presses < 40; presses++) {
            page.keyboard().press("Tab");
            if (name.equals(page.evaluate("document.activeElement.name || document.activeElement.innerText"))) {
                assertThat(page.evaluate("getComputedStyle(document.activeElement).outlineStyle"))
                        .isEqualTo("solid");
                return;
            }
        }
        throw new AssertionError("The tab key does not reach " + name);
    }
}
