package io.annals.ui.view;

import io.annals.core.Words;
import io.annals.core.problem.UserException;
import io.annals.core.row.Micros;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.query.CalendarUnit;
import io.annals.job.status.Completeness;
import io.annals.job.status.Lag;
import io.annals.job.status.StatusColumns;
import io.annals.job.status.StatusQuery;
import io.annals.job.status.TableStatus;
import io.annals.store.catalog.CompleteThrough;
import io.annals.ui.page.Address;
import io.annals.ui.page.Cell;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.lang3.time.DurationFormatUtils;
import org.jspecify.annotations.Nullable;

/** Is all well? The status of each table. */
public final class TablesView extends View {
    private final List<TableStatus> tables = new ArrayList<>();

    TablesView(Visit visit) {
        super(visit);
        ask("status", "The status of each table", visit.command("status"), out -> {
            StatusColumns columns = StatusColumns.exact(visit::worded);
            out.columns(columns.names());
            read(status -> out.row(columns.values(status)));
        });
    }

    @Override
    void load() {
        read(tables::add);
    }

    public List<TableStatus> tables() {
        return tables;
    }

    public long countTroubled() {
        return tables.stream().filter(TablesView::needsAttention).count();
    }

    public static boolean needsAttention(TableStatus status) {
        TableStatus.Stored stored = status.stored();
        return stored == null
                || status.problem() != null
                || !status.drift().isEmpty()
                || isUnread(status)
                || stored.openRejects() > 0
                || stored.unconfirmedRetention() != null
                || stored.completeness().heldBack() != null;
    }

    public List<String> messages(TableStatus status) {
        List<String> messages = new ArrayList<>(status.messages());
        if (status.stored() == null && status.problem() == null) {
            messages.add("It does not exist. '"
                    + (status.hasTopics()
                            ? "annals run PIPELINE"
                            : "annals load PIPELINE --table " + status.table() + " FILE")
                    + "' creates it.");
        } else if (isUnread(status)) {
            messages.add("No job is reading its topics. 'annals run PIPELINE' starts one.");
        }
        return messages.stream()
                .map(message -> message.startsWith(status.table() + ": ")
                        ? message.substring(status.table().length() + 2)
                        : message)
                .map(visit::worded)
                .toList();
    }

    /** The address of the versions that have been restated since the latest tag, if there are any. */
    public static @Nullable Address restatements(TableStatus status) {
        Completeness known = status.stored() == null ? null : status.stored().completeness();
        return known == null || known.restated() == null || known.restated() == 0
                ? null
                : Section.CHANGES.of(status.table()).with("since", known.tag());
    }

    public static Cell completeThrough(TableStatus status) {
        TableStatus.Stored stored = status.stored();
        CompleteThrough through = stored == null ? null : stored.completeness().through();
        return through == null
                ? Cell.own(stored == null ? null : "unknown", Cell.Kind.BLANK)
                : Cell.ofTime(through.time());
    }

    public static Cell lastCommit(TableStatus status) {
        long time = status.stored() == null ? Micros.NONE : status.stored().lastCommit();
        return Cell.ofTime(time == Micros.NONE ? time : CalendarUnit.SECOND.start(time));
    }

    public static Cell lag(TableStatus status) {
        Lag lag = status.lag();
        if (lag == null) {
            return Cell.of(status.hasTopics() ? "unknown" : "no topic", Cell.Kind.BLANK);
        }
        String behind = DurationFormatUtils.formatDurationWords(lag.behind().toMillis(), true, true)
                .replaceAll("^(\\S+ \\S+).*", "$1");
        return Cell.of(
                Words.count(lag.records(), "record") + (lag.behind().toSeconds() == 0 ? "" : ", " + behind + " behind"),
                Cell.Kind.TEXT);
    }

    private static boolean isUnread(TableStatus status) {
        return status.hasTopics() && status.state() == TableStatus.State.STOPPED;
    }

    /** One table that cannot follow the pipeline file does not hide the others. */
    private void read(Consumer<TableStatus> out) {
        try (StatusQuery query = new StatusQuery(visit.pipeline(), true)) {
            for (TableGroup group : visit.pipeline().groups()) {
                try {
                    query.read(group, out);
                } catch (UserException e) {
                    boolean hasTopics = !group.table().topics().isEmpty();
                    out.accept(new TableStatus(
                            group.table().name(),
                            TableStatus.State.PARKED,
                            hasTopics,
                            null,
                            null,
                            List.of(),
                            e.getMessage()));
                }
            }
        }
    }
}
