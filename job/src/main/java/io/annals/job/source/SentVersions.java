package io.annals.job.source;

import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/**
 * The state of a feed: the start and a hash of each version that it has sent. A key's deletes go first, and then its other rows in the order
 * of their starts, so that its versions overlap at no point of the changelog.
 */
final class SentVersions implements SentRows {
    private static final String NAME = "versions";

    private final MapState<Long, Long> hashes;

    SentVersions(RuntimeContext context) {
        hashes = context.getMapState(new MapStateDescriptor<>(NAME, LongSerializer.INSTANCE, LongSerializer.INSTANCE));
    }

    @Override
    public String stateName() {
        return NAME;
    }

    @Override
    public void send(KeyDiff diff, SourceRows rows, Consumer<RowData> out) throws Exception {
        NavigableSet<Long> gone = new TreeSet<>(diff.removed());
        if (diff.extent() == KeyDiff.Extent.ALL) {
            hashes.keys().forEach(gone::add);
        }
        for (long start : gone) {
            if (!diff.rows().containsKey(start) && hashes.contains(start)) {
                hashes.remove(start);
                out.accept(rows.delete(diff.key(), start));
            }
        }
        for (KeyDiff.Row version : diff.rows().values()) {
            Long sent = diff.extent() == KeyDiff.Extent.NEW ? null : hashes.get(version.start());
            long hash = rows.hash(version.cells());
            if (sent == null || sent != hash) {
                hashes.put(version.start(), hash);
                RowData row = rows.row(version.cells());
                row.setRowKind(sent == null ? RowKind.INSERT : RowKind.UPDATE_AFTER);
                out.accept(row);
            }
        }
    }
}
