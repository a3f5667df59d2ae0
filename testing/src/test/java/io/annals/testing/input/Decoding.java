package io.annals.testing.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.formats.Messages;
import io.annals.connectors.formats.Payloads;
import io.annals.connectors.rows.Cells;
import io.annals.connectors.rows.Codec;
import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Origin;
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

    List<Entry> entries(byte[] value) {
        return entries(null, value);
    }

    List<Entry> entries(byte[] key, byte[] value) {
        List<Entry> entries = new ArrayList<>();
        Messages.of(table.reading(), table.definition().freshLayout(), Payloads.JSON, field -> {})
                .decode(new Messages.Message(key, value, 0), new Origin(1, 0, "topic", 0, 0, 0), entries::add);
        return entries;
    }

    Entry entry(String value) {
        return entries(value.getBytes(UTF_8)).get(0);
    }

    String shown(String value) {
        return shown(entry(value));
    }

    /** The column v as it would be shown, or why the record is bad. */
    String shown(Entry entry) {
        if (entry.kind() == Entry.Kind.REJECT) {
            return "bad: " + entry.note();
        }
        Cells cell = Cells.at(entry.row(), 1);
        Type type = table.definition().columns().fieldType("v");
        return cell.isAbsent() ? "as before" : Display.text(Display.of(type, Codec.read(type, cell)));
    }
}
