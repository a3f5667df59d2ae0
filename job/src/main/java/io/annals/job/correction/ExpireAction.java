package io.annals.job.correction;

import static java.util.Objects.requireNonNull;

import io.annals.core.Words;
import io.annals.core.expiry.Retention;
import io.annals.core.journal.ControlEntries;
import io.annals.core.problem.UsageException;
import io.annals.core.problem.UserException;
import io.annals.core.row.Display;
import io.annals.job.action.ActionContext;
import io.annals.job.action.CommandSession;
import io.annals.store.StoreSnapshot;
import io.annals.store.iceberg.IcebergSnapshot;
import io.annals.store.rewrite.Purge;
import io.annals.store.rewrite.TableExpiry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Moves one table's cut-off, and deletes what has expired from all files within reach. Run again, it finishes what a crash left. */
public final class ExpireAction {
    private final ActionContext context;
    private final long cutOff;
    private final @Nullable Retention retention;

    private ExpireAction(ActionContext context, long cutOff, @Nullable Retention retention) {
        this.context = context;
        this.cutOff = cutOff;
        this.retention = retention;
    }

    /** An expiry up to a time, which may be neither in the future nor before the table's cut-off. */
    public static ExpireAction before(ActionContext context, StoreSnapshot tables, long time) {
        long current = tables.scanJournal().controlEntries().cutOff();
        if (time > context.process().clock().micros()) {
            throw new UsageException(
                    "--before " + Display.time(time)
                            + " is in the future, and would take versions that are still valid. Give a time up to now. Nothing was changed.");
        } else if (time < current) {
            throw new UserException(
                    "The cut-off of " + tables.name() + " is already " + Display.time(current)
                            + ", and only moves forward. Give a later time, or pick other tables with --table. Nothing was changed.");
        }
        Purge.checkAllowed(tables);
        return new ExpireAction(context, time, null);
    }

    /** An expiry by a retention, which it confirms. */
    public static ExpireAction of(ActionContext context, StoreSnapshot tables, Retention retention) {
        Purge.checkAllowed(tables);
        long wanted = retention.cutOffAt(context.process().clock().micros());
        return new ExpireAction(
                context, Math.max(wanted, tables.scanJournal().controlEntries().cutOff()), retention);
    }

    /**
     * Moves the cut-off by the table's confirmed retention, if it has one, and says so if that has yet to be confirmed.
     *
     * @param whenDue whether to wait as a job does, until the cut-off would move by a day
     */
    public static void followRetention(ActionContext context, boolean whenDue) {
        Retention wanted = context.pipeline().single().retention();
        if (wanted == null) {
            return;
        }
        ExpireAction action = null;
        try (StoreSnapshot tables = context.pipeline().locateSingle().open()) {
            ControlEntries control = tables.scanJournal().controlEntries();
            long now = context.process().clock().micros();
            Retention counting = wanted.inForce(control).orElse(null);
            if (!whenDue) {
                wanted.unconfirmed(tables.name(), control).ifPresent(context::say);
            }
            if (counting != null
                    && (whenDue ? counting.isDue(control.cutOff(), now) : counting.cutOffAt(now) > control.cutOff())) {
                action = of(context, tables, counting);
            }
        }
        Optional.ofNullable(action).ifPresent(expiry -> expiry.run(false));
    }

    /** What it would do, as a sentence. */
    public String plan() {
        try (StoreSnapshot tables = context.pipeline().locateSingle().openReadable(context.process())) {
            long all = tables.scanHistory().countVersions();
            AtomicLong changes = new AtomicLong();
            tables.scanJournal().readChanges(Long.MIN_VALUE, cutOff, (key, change) -> changes.incrementAndGet());
            return tables.name() + ": "
                    + (retention == null ? "the" : "with 'retention: " + retention.text() + "', the")
                    + " cut-off would be " + Display.time(cutOff) + ". Of its " + Words.count(all, "version") + ", "
                    + Words.number(TableExpiry.countVersions(tables, cutOff))
                    + " ended by then and would go. Its journal has " + Words.count(changes.get(), "change")
                    + " up to then. It would keep only each key's last change or extracted row, and no reject."
                    + Sweep.describeTags("expiry", tables.scanJournal().controlEntries());
        }
    }

    /** {@code asked} is whether a user has asked for this very expiry, and so wants to know all that it cannot reach. */
    public void run(boolean asked) {
        TableExpiry expiry = new TableExpiry(cutOff, retention);
        try (IcebergSnapshot tables = context.pipeline().locateSingle().open()) {
            context.listener().progress("expire: working");
            expiry.prepare(tables);
            try (CommandSession session =
                    CommandSession.begin(context, "expire", context.pipeline().locateSingle()::open)) {
                long claimedAt = context.process().clock().millis();
                session.repairIfNeeded();
                TableExpiry.Result result = expiry.commit(
                        session.writer(), context.author(), context.process().clock());
                List<String> outOfReach = new Sweep(context)
                        .afterExpiry(session.writer(), claimedAt)
                        .outOfReach();
                ControlEntries control =
                        session.writer().snapshot().scanJournal().controlEntries();
                context.listener()
                        .report(
                                tables.name(),
                                Map.ofEntries(
                                        Map.entry("cut_off", requireNonNull(Display.time(cutOff))),
                                        Map.entry("versions", result.versions()),
                                        Map.entry("journal_entries", result.entries()),
                                        Map.entry("out_of_reach", outOfReach)));
                String confirmed =
                        retention == null ? "" : " From now on 'run' and 'maintain' keep " + retention.text() + ".";
                context.say(tables.name() + ": " + StringUtils.uncapitalize(result.describe())
                        + (asked ? confirmed + Sweep.describe("expiry", control, outOfReach) : ""));
            } finally {
                expiry.discard();
            }
        }
    }
}
