package io.annals.connectors.files.xlsx;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.value.Limits;
import io.annals.core.problem.UserException;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.CRC32;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;
import org.apache.commons.io.FilenameUtils;
import org.apache.commons.io.input.ChecksumInputStream;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a workbook that all its sheets share: their list, the cells' formats, and the table of texts.
 *
 * <p>Annals reads this XML itself, since the libraries for it lose values. excel-streaming-reader 5.1, on Apache POI, gives a
 * number only as a double or as it is displayed, so that ids of 17 digits merge, and it appends the phonetic reading to an inline
 * text. fastexcel 0.20 takes a conditional format for a cell's own, and indentation for text. Both hold a cell of any size in memory.
 */
public final class XlsxBook implements Closeable {
    /** The limit on the XML of the shared texts, and on that of the styles. What is kept of them takes about as much heap. */
    private static final long MAX_PART_BYTES = 256 << 20;

    private static final byte[] NO_TEXT = {};

    /** A sheet of cells, and the name of its part in the zip. */
    public record Sheet(String name, boolean visible, String part) {}

    /** What one part says of another. The type is the last word of the standard's address, such as "styles". */
    private record Link(String type, String part) {}

    private final String file;
    private final ZipFile zip;
    private final Map<String, ZipArchiveEntry> parts = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final List<Sheet> sheets = new ArrayList<>();
    private final List<NumberFormat> formats = new ArrayList<>();
    private final List<byte[]> texts = new ArrayList<>();
    private boolean countsFrom1904;
    private boolean awaitsCalculation;

    /** {@code file} is its name in messages. */
    public XlsxBook(String file, Path copy) throws IOException {
        this.file = file;
        this.zip = ZipFile.builder().setPath(copy).get();
        try {
            Collections.list(zip.getEntries()).forEach(part -> parts.put(part.getName(), part));
            String main = linked(links(""), "officeDocument", "xl/workbook.xml");
            Map<String, Link> links = links(main);
            readSheets(main, links);
            readStyles(linked(links, "styles", "xl/styles.xml"));
            readTexts(linked(links, "sharedStrings", "xl/sharedStrings.xml"));
        } catch (IOException | RuntimeException e) {
            zip.close();
            throw e;
        }
    }

    /** The sheets of cells, of which there is at least one. */
    public List<Sheet> sheets() {
        return sheets;
    }

    String file() {
        return file;
    }

    boolean countsFrom1904() {
        return countsFrom1904;
    }

    /** Whether the program that wrote it asks spreadsheets to work out all formulas when they open it. */
    boolean awaitsCalculation() {
        return awaitsCalculation;
    }

    /** As in a spreadsheet, a style that the workbook does not define is the general one. */
    NumberFormat format(int style) {
        return style < formats.size() ? formats.get(style) : NumberFormat.GENERAL;
    }

    String sharedText(int index) throws IOException {
        if (index >= texts.size()) {
            throw new IOException("it lacks shared text number " + index);
        }
        return new String(texts.get(index), UTF_8);
    }

    XmlPart open(String name) throws IOException {
        ZipArchiveEntry part = parts.get(name);
        if (part == null) {
            throw new IOException("it lacks the part " + name);
        }
        InputStream checked = ChecksumInputStream.builder()
                .setInputStream(zip.getInputStream(part))
                .setChecksum(new CRC32())
                .setExpectedChecksumValue(part.getCrc())
                .get();
        return new XmlPart(name, checked);
    }

    /** Reads a text that may be split into runs of different fonts. A phonetic reading beside it is no part of it. */
    static String richText(XmlPart xml) throws IOException {
        StringBuilder text = new StringBuilder();
        for (int parent = xml.depth(); xml.nextChild(parent); ) {
            if (xml.name().equals("t")) {
                text.append(xml.text());
            } else if (xml.name().equals("r")) {
                while (xml.nextChild(parent + 1, "t")) {
                    text.append(xml.text());
                }
            }
        }
        return text.toString();
    }

    @Override
    public void close() throws IOException {
        zip.close();
    }

    /** The links of a part, or with "" those of the whole file, by their ids. */
    private Map<String, Link> links(String from) throws IOException {
        String folder = FilenameUtils.getPath(from);
        String name = folder + "_rels/" + FilenameUtils.getName(from) + ".rels";
        Map<String, Link> links = new HashMap<>();
        if (parts.containsKey(name)) {
            try (XmlPart xml = open(name)) {
                while (xml.nextChild(1, "Relationship")) {
                    String type = FilenameUtils.getName(xml.requiredAttribute("Type"));
                    if (!"External".equals(xml.attribute("TargetMode"))) {
                        String id = xml.requiredAttribute("Id");
                        links.put(id, new Link(type, resolve(folder, xml.requiredAttribute("Target"))));
                    }
                }
                xml.finish();
            }
        }
        return links;
    }

    /** A target is a URL. Some programs store a part under that name, and others under the decoded one. */
    private String resolve(String folder, String target) {
        String path = target.startsWith("/") ? target.substring(1) : folder + target;
        String part = requireNonNullElse(FilenameUtils.normalize(path, true), path);
        return parts.containsKey(part) ? part : URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
    }

    private static String linked(Map<String, Link> links, String type, String usualName) {
        return links.values().stream()
                .filter(link -> link.type.equals(type))
                .map(Link::part)
                .findAny()
                .orElse(usualName);
    }

    private void readSheets(String part, Map<String, Link> links) throws IOException {
        try (XmlPart xml = open(part)) {
            while (xml.nextChild(1)) {
                switch (xml.name()) {
                    case "workbookPr" -> countsFrom1904 = xml.isSet("date1904");
                    case "calcPr" -> awaitsCalculation = xml.isSet("fullCalcOnLoad");
                    case "sheets" -> {
                        while (xml.nextChild(2, "sheet")) {
                            addSheet(xml, links.get(xml.requiredAttribute("id")));
                        }
                    }
                    default -> {}
                }
            }
            xml.finish();
        }
        if (sheets.isEmpty()) {
            throw new IOException("it has no sheet of cells");
        }
    }

    private void addSheet(XmlPart xml, @Nullable Link link) throws IOException {
        String name = xml.requiredAttribute("name");
        boolean visible = requireNonNullElse(xml.attribute("state"), "visible").equals("visible");
        if (link == null && visible) {
            throw new IOException("it lacks the sheet " + name);
        } else if (link != null && link.type.equals("worksheet")) {
            sheets.add(new Sheet(name, visible, link.part));
        }
    }

    /** Conditional formats and named styles have elements of the same names, in other lists. */
    private void readStyles(String part) throws IOException {
        if (!parts.containsKey(part)) {
            return;
        }
        Map<Integer, NumberFormat> byId = new HashMap<>();
        List<Integer> ids = new ArrayList<>();
        try (XmlPart xml = open(part)) {
            while (xml.nextChild(1)) {
                String list = xml.name();
                while (xml.nextChild(2)) {
                    if (list.equals("numFmts") && xml.name().equals("numFmt")) {
                        byId.put(formatId(xml), NumberFormat.of(xml.requiredAttribute("formatCode")));
                    } else if (list.equals("cellXfs") && xml.name().equals("xf")) {
                        ids.add(formatId(xml));
                    }
                    renewLimit(xml, "styles");
                }
            }
            xml.finish();
        }
        ids.forEach(id -> formats.add(byId.computeIfAbsent(id, NumberFormat::builtIn)));
    }

    private static int formatId(XmlPart xml) {
        return Integer.parseInt(requireNonNullElse(xml.attribute("numFmtId"), "0"));
    }

    private void readTexts(String part) throws IOException {
        if (!parts.containsKey(part)) {
            return;
        }
        try (XmlPart xml = open(part)) {
            while (xml.nextChild(1, "si")) {
                String text = richText(xml);
                texts.add(text.isEmpty() ? NO_TEXT : text.getBytes(UTF_8));
                renewLimit(xml, "distinct texts");
            }
            xml.finish();
        } catch (XmlPart.TooLarge e) {
            throw new UserException(file + " has a cell's text that is larger than " + (Limits.MAX_RECORD_BYTES >> 20)
                    + " MiB, which no record may be. Shorten it.");
        }
    }

    private void renewLimit(XmlPart xml, String content) {
        if (xml.bytesRead() > MAX_PART_BYTES) {
            throw new UserException(
                    file + " has more than " + (MAX_PART_BYTES >> 20) + " MiB of " + content + ". Save it as CSV.");
        }
        xml.renewLimit();
    }
}
