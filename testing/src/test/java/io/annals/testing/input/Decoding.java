package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.job.pipeline.TableSpec;
import io.annals.testing.rig.Specs;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.types.Type;

/** Decodes one record for a table, and shows the outcome as text. */
record Decoding(TableSpec table) {
    static Decoding of(String settings) {
        return new Decoding(Specs.table(settings));
    }

    List<JournalEntry> entries(byte[] value) {
        return entries(null, value);
    }

    List<JournalEntry> entries(byte[] key, byte[] value) {
        List<JournalEntry> entries = new ArrayList<>();
        new TableDecoder(table.options(), table.definition().initialSchema(), Payloads.JSON, field -> {})
                .decode(new Message(key, value, 0), new Origin(1, 0, "topic", 0, 0, 0), entries::add);
        return entries;
    }

    JournalEntry entry(String value) {
        return entries(value.getBytes(UTF_8)).get(0);
    }

    ChangeEntry change(String value) {
        return (ChangeEntry) entry(value);
    }

    String shown(String value) {
        return shown(entry(value));
    }

    /** The column v as it would be shown, or why the record is bad. */
    String shown(JournalEntry entry) {
        if (entry instanceof Decoded.Reject reject) {
            return "bad: " + reject.reason();
        }
        Cells cell = Cells.at(entry.row(), 1);
        Type type = table.definition().columns().fieldType("v");
        return cell.isAbsent() ? "as before" : Display.text(Display.of(type, CellCodec.read(type, cell)));
    }
}
