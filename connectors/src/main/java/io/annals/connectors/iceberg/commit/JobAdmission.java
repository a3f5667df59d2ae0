package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Decides, look by look, whether a job may have a table. It waits for a command. Another job's heartbeat may be the last
 * of one that has been killed, so it is only refused once it has seen that job beat again.
 */
public final class JobAdmission {
    private final JobIdentity job;
    private @Nullable Beat firstSeen;

    public JobAdmission(JobIdentity job) {
        this.job = job;
    }

    public Admission look(HistoryTables tables) {
        job.checkNotReplaced(tables);
        Writers writers = new Writers(tables);
        OptionalLong own = job.lastEpoch(tables);
        boolean takingOver = job.takeover() == TakeoverPolicy.REPLACE && own.isEmpty();
        if (writers.isDropping()) {
            return new Admission.Waiting("a refused first load to remove it");
        } else if (own.orElse(-1) == tables.epoch() || (takingOver && tables.epoch() == job.plannedEpoch())) {
            return Admission.GRANTED;
        }
        Beat other = writers.job()
                .filter(beat -> !beat.isOf(job.id()) && !(takingOver && beat.isOf(job.predecessor())))
                .orElse(null);
        if (other == null) {
            return writers.current()
                    .filter(beat -> beat.role() == Beat.Role.COMMAND)
                    .<Admission>map(Admission::waitingForCommand)
                    .orElse(Admission.GRANTED);
        } else if (firstSeen != null && other.at() != firstSeen.at() && other.state() != Beat.State.INTERRUPTED) {
            throw writers.refusal(other, job.role() == Beat.Role.SINK ? "set 'take-over' = 'true'" : "add --take-over");
        }
        firstSeen = other;
        return Admission.waitingForSilence(other);
    }
}
