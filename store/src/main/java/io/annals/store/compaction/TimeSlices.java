package io.annals.store.compaction;

import io.annals.core.journal.Expiry;
import io.annals.core.row.Micros;
import io.annals.store.catalog.StoredProperties;
import java.time.Duration;
import java.time.Instant;
import org.apache.iceberg.Table;

/**
 * Groups rows by how long they have until they expire, in slices that each last four times as long as the one before. An expiry
 * writes what it copies in such slices, and compaction keeps them apart. So the next expiry copies only the small first slice, and each row
 * is copied a few times in its life, not every day.
 */
public record TimeSlices(long cutOff) {
    private static final long FIRST_MICROS = 2 * Duration.ofDays(1).toMillis() * 1000;
    private static final int LAST = 8;

    /** Those of a table's cut-off. With none, all rows are in one slice. */
    public static TimeSlices of(Table table) {
        String stored = table.properties().get(StoredProperties.CUT_OFF);
        return new TimeSlices(stored == null ? Expiry.NO_CUT_OFF : Micros.of(Instant.parse(stored)));
    }

    /** The slice of a row that expires at a time. Rows up to the cut-off are the keys' baselines, and have one of their own. */
    public int sliceOf(long time) {
        if (cutOff == Expiry.NO_CUT_OFF || time <= cutOff) {
            return 0;
        }
        int slice = 1;
        for (long reach = FIRST_MICROS; slice < LAST && time - reach > cutOff; reach *= 4) {
            slice++;
        }
        return slice;
    }
}
