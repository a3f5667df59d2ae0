package io.annals.ui.view;

import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Version;
import io.annals.job.query.VersionQuery;
import io.annals.store.history.WrittenVersion;
import io.annals.ui.page.Pager;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.apache.commons.codec.digest.MurmurHash3;

/** One key's versions. It may have very many, so this keeps only their periods, and reads the values of one page again. */
final class KeyVersions {
    /** A version's period, and a hash of its values. */
    record Period(long start, long end, long hash) {}

    private final VersionQuery query;
    private final List<Period> periods = new ArrayList<>();

    /** The first page's worth, which is all that most keys have. */
    private final List<WrittenVersion> first = new ArrayList<>();

    KeyVersions(VersionQuery query) {
        this.query = query;
        query.read(Micros.NONE, row -> {
            Version version = row.version();
            periods.add(new Period(version.start(), version.end(), MurmurHash3.hash128x64(version.row())[0]));
            if (first.size() < Pager.ROWS) {
                first.add(row);
            }
        });
    }

    TableSchema schema() {
        return query.tableSchema();
    }

    /** From the oldest to the newest. */
    List<Period> periods() {
        return periods;
    }

    /** How many versions start before a time. */
    int countBefore(long time) {
        int found = search(time);
        return found < 0 ? -found - 1 : found;
    }

    boolean has(Period period) {
        int found = search(period.start);
        return found >= 0 && periods.get(found).equals(period);
    }

    /** The versions from one place among the periods up to, and without, another. */
    List<WrittenVersion> read(int from, int to) {
        if (from == to) {
            return List.of();
        } else if (to <= first.size()) {
            return first.subList(from, to);
        }
        List<WrittenVersion> versions = new ArrayList<>();
        query.readDuring(periods.get(from).start, periods.get(to - 1).start, versions::add);
        return versions;
    }

    private int search(long start) {
        return Collections.binarySearch(periods, new Period(start, 0, 0), Comparator.comparingLong(Period::start));
    }
}
