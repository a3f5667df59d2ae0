package io.annals.job.sql;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.formats.value.RowDataValues;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import io.annals.job.source.BoundedScan;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.types.Types.StructType;

/** The rows of some files, with their fields taken by name. A bad record fails the query. */
record FilesSource(List<SourceFile> files, InputOptions options, Tracking tracking, RowType type)
        implements ScanTableSource, Serializable {
    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return new BoundedScan(type, parallelism -> new BoundedScan.Parts(files.size(), this::read));
    }

    @Override
    public DynamicTableSource copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return FilesSourceFactory.CONNECTOR;
    }

    private void read(int index, Consumer<RowData> out) {
        SourceFile file = files.get(index);
        StructType stored = ColumnTypes.stored(options.columns());
        TableSchema keyless = new TableSchema(stored, List.of(), null, tracking);
        Origin origin = new Origin(0, 1, file.name(), 0, 0, 0);
        Consumer<Decoded> emit = entry -> {
            if (entry instanceof Decoded.Reject reject) {
                throw new UserException(entry.origin().place() + ": " + reject.reason());
            }
            out.accept(RowDataValues.row(type, CellCodec.struct(stored, new Cells(requireNonNull(entry.row())))));
        };
        FileDecoder.Summary read =
                new FileDecoder(options, keyless, file, new LoadKind.Extract(0), origin, emit).read();
        List<String> missing = type.getFieldNames().stream()
                .filter(name -> !read.present().contains(name))
                .toList();
        if (read.records() > 0 && read.hasHeader() && !missing.isEmpty()) {
            throw new UserException(file.name() + " has no column " + String.join(" or ", missing)
                    + ". Name the table's columns as the file does; if it has no header, set 'csv.header'.");
        }
    }
}
