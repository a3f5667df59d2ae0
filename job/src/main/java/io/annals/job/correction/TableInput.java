package io.annals.job.correction;

import io.annals.connectors.files.FileKind;
import io.annals.connectors.formats.evolve.StoredValueReader;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.Column;
import io.annals.core.schema.Privacy;
import io.annals.store.migration.InputSettings;
import java.util.List;
import org.apache.iceberg.types.Types.NestedField;

/** A table's settings for its input, as a migration asks about them. */
record TableInput(InputOptions options) implements InputSettings {
    @Override
    public ValueReader reader(NestedField stored, NestedField target, Privacy late) {
        return new StoredValueReader(options, stored, target, late)::read;
    }

    @Override
    public boolean hasCells(String path) {
        return FileKind.of(path).filter(FileKind::isGrid).isPresent();
    }

    @Override
    public String storedPath(String path) {
        return options.storedPath(path);
    }

    @Override
    public List<String> sequenceColumns() {
        return options.sequence().stream()
                .map(field ->
                        Column.find(options.columns(), field).map(Column::name).orElse(""))
                .toList();
    }
}
