package io.annals.job.batch;

import static java.util.Objects.requireNonNull;

import io.annals.core.Clock;
import io.annals.core.bytes.Sorter;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.ReplayOutput;
import io.annals.core.replay.Replayer;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.Version;
import io.annals.store.PatchWriter;
import io.annals.store.data.KeyGroups;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Sorts and replays the inputs of some key groups, in a task of a batch job or in the command's own process. */
final class ReplayTask implements AutoCloseable {
    private static final int EDIT_BYTES_A_PIECE = 1 << 18;

    private final ReplaySpec spec;
    private final KeyGroups groups;
    private final Consumer<ReplayResult> out;
    private final Replayer replayer;
    private final Runnable countInput;
    private ReplayResult piece = new ReplayResult();
    private long pieceBytes;

    ReplayTask(
            ReplaySpec spec, KeyGroups groups, Sorter.Budget budget, Consumer<ReplayResult> out, Runnable countInput) {
        this.spec = spec;
        this.groups = groups;
        this.out = out;
        this.replayer = new Replayer(spec.control(), spec.freshLoads(), budget);
        this.countInput = countInput;
    }

    void add(ReplayInput input) {
        replayer.add(input);
    }

    void finish() {
        if (spec.destination() instanceof ReplaySpec.ToFiles files) {
            try (PatchWriter writer = new PatchWriter(files.target(), groups, Clock.SYSTEM)) {
                ReplayCounts counts = replayer.replay(writer, countInput);
                writer.finish(
                        requireNonNull(spec.stored()).history(), counts, patch -> out.accept(new ReplayResult(patch)));
            }
        } else {
            ReplayOutput edits =
                    spec.destination() instanceof ReplaySpec.ToCaller ? this::report : (stored, wanted) -> {};
            ReplayCounts counts = replayer.replay(edits, countInput);
            piece.counts().add(counts);
            out.accept(piece);
        }
    }

    @Override
    public void close() {
        replayer.close();
    }

    private void report(ReplayInput.@Nullable Stored stored, @Nullable Version wanted) {
        Edit edit = new Edit(stored == null ? null : stored.version(), wanted);
        piece.edits().add(edit);
        pieceBytes += 2L * edit.subject().row().length + 100;
        if (pieceBytes > EDIT_BYTES_A_PIECE) {
            out.accept(piece);
            piece = new ReplayResult();
            pieceBytes = 0;
        }
    }
}
