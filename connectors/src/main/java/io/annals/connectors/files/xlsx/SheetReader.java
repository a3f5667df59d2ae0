package io.annals.connectors.files.xlsx;

import io.annals.connectors.formats.record.CsvOptions;
import io.annals.connectors.formats.value.Limits;
import io.annals.core.problem.UserException;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads a sheet's rows one at a time, and puts each cell's value in its column. */
public final class SheetReader implements Closeable {
    /** The columns from A to XFD. */
    private static final int MAX_COLUMNS = 16_384;

    private final XlsxBook book;
    private final CsvOptions settings;
    private final XmlPart xml;
    private long line;

    public SheetReader(XlsxBook book, XlsxBook.Sheet sheet, CsvOptions settings) throws IOException {
        this.book = book;
        this.settings = settings;
        this.xml = book.open(sheet.part());
    }

    /** The next row's values, or null at the sheet's end. A row need not state its number, and then follows the one before. */
    public @Nullable List<@Nullable Object> next() throws IOException {
        long before = line++;
        try {
            if (before == 0 && !xml.nextChild(1, "sheetData")) {
                throw new IOException("a sheet has no sheetData");
            }
            xml.renewLimit();
            if (!xml.nextChild(2, "row")) {
                xml.finish();
                return null;
            }
            String stated = xml.attribute("r");
            line = stated == null ? line : Long.parseLong(stated);
            if (line <= before) {
                throw new IOException("row " + line + " follows row " + before);
            }
            return readCells();
        } catch (XmlPart.TooLarge e) {
            throw tooLarge();
        } catch (UserException e) {
            throw e;
        } catch (RuntimeException e) {
            // The XML parser throws some of its errors unchecked, and a damaged index is no number or is out of range.
            throw new IOException(e);
        }
    }

    /** The number of the row that was read last, counted from 1. */
    public long line() {
        return line;
    }

    @Override
    public void close() throws IOException {
        xml.close();
    }

    /** A cell that does not state its place follows the cell before it. */
    private List<@Nullable Object> readCells() throws IOException {
        List<@Nullable Object> cells = new ArrayList<>();
        long characters = 0;
        for (int column = 0; xml.nextChild(3, "c"); column++) {
            String place = xml.attribute("r");
            column = place == null ? column : column(place);
            if (column < 0 || column >= MAX_COLUMNS) {
                throw new IOException("row " + line + " has a cell outside the columns A to XFD");
            }
            Object value = XlsxCell.read(xml, book).value(book, settings);
            // Shared texts are not among the bytes of the row's own XML.
            characters += value instanceof String text ? text.length() : 0;
            if (characters > Limits.MAX_RECORD_BYTES) {
                throw tooLarge();
            }
            while (cells.size() <= column) {
                cells.add(null);
            }
            if (cells.set(column, value) != null) {
                throw new IOException("row " + line + " has two cells in column " + (column + 1));
            }
        }
        return cells;
    }

    /** The column of a place such as AB12, counted from 0. */
    private static int column(String place) {
        int column = 0;
        for (int i = 0; i < place.length() && column <= MAX_COLUMNS; i++) {
            char letter = Character.toUpperCase(place.charAt(i));
            column = letter >= 'A' && letter <= 'Z' ? 26 * column + letter - 'A' + 1 : column;
        }
        return column - 1;
    }

    private UserException tooLarge() {
        return new UserException(
                book.file() + ":" + line + ": " + Limits.tooLarge().reason() + " Shorten or remove that row.");
    }
}
