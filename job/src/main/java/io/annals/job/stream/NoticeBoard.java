package io.annals.job.stream;

import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.function.Uncheck;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.CoordinationRequest;
import org.apache.flink.runtime.operators.coordination.CoordinationRequestHandler;
import org.apache.flink.runtime.operators.coordination.CoordinationResponse;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.apache.flink.streaming.api.operators.collect.CollectCoordinationResponse;
import org.apache.flink.util.InstantiationUtil;
import org.jspecify.annotations.Nullable;

/**
 * Holds the committer's latest {@link Notice} in the JobManager, for other tasks to fetch: a stream has no way back. It
 * assumes that all of a table's tasks restart together, and is wiped when they do. It has no state.
 */
final class NoticeBoard implements OperatorCoordinator, CoordinationRequestHandler {
    /** Well under the time that Flink gives an answer. */
    private static final long MAX_WAIT_MILLIS = 2000;

    /** Asks for a notice with a higher number. */
    record Poll(long after) implements CoordinationRequest {}

    /** The latest notice, if there is one. Flink reads an answer without the job's classes, so it travels inside one of Flink's own. */
    record Posted(long number, @Nullable Notice notice) implements Serializable {
        CoordinationResponse wrap() {
            byte[] bytes = Uncheck.get(() -> InstantiationUtil.serializeObject(this));
            return new CollectCoordinationResponse(
                    "",
                    0,
                    List.of(Uncheck.get(() ->
                            InstantiationUtil.serializeToByteArray(BytePrimitiveArraySerializer.INSTANCE, bytes))));
        }

        static Posted unwrap(CoordinationResponse answer) {
            try {
                byte[] bytes = ((CollectCoordinationResponse) answer)
                        .getResults(BytePrimitiveArraySerializer.INSTANCE)
                        .get(0);
                return InstantiationUtil.deserializeObject(bytes, Posted.class.getClassLoader());
            } catch (IOException | ClassNotFoundException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    record Provider(OperatorID id) implements OperatorCoordinator.Provider {
        @Override
        public OperatorID getOperatorId() {
            return id;
        }

        @Override
        public OperatorCoordinator create(Context context) {
            return new NoticeBoard();
        }
    }

    private final List<CompletableFuture<CoordinationResponse>> waiting = new ArrayList<>();
    private Posted latest = new Posted(0, null);

    @Override
    public void handleEventFromOperator(int subtask, int attempt, OperatorEvent event) {
        latest = new Posted(latest.number + 1, (Notice) event);
        waiting.forEach(answer -> answer.complete(latest.wrap()));
        waiting.clear();
    }

    @Override
    public CompletableFuture<CoordinationResponse> handleCoordinationRequest(CoordinationRequest request) {
        long after = ((Poll) request).after;
        if (latest.number > after) {
            return CompletableFuture.completedFuture(latest.wrap());
        }
        CompletableFuture<CoordinationResponse> answer = new CompletableFuture<>();
        waiting.removeIf(CompletableFuture::isDone);
        waiting.add(answer);
        return answer.completeOnTimeout(new Posted(after, null).wrap(), MAX_WAIT_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    public void executionAttemptFailed(int subtask, int attempt, @Nullable Throwable reason) {
        wipe();
    }

    @Override
    public void subtaskReset(int subtask, long checkpoint) {
        wipe();
    }

    @Override
    public void resetToCheckpoint(long checkpoint, byte @Nullable [] state) {
        wipe();
    }

    @Override
    public void checkpointCoordinator(long checkpoint, CompletableFuture<byte[]> state) {
        state.complete(new byte[0]);
    }

    @Override
    public void executionAttemptReady(int subtask, int attempt, SubtaskGateway gateway) {}

    @Override
    public void notifyCheckpointComplete(long checkpoint) {}

    @Override
    public void start() {}

    @Override
    public void close() {}

    private void wipe() {
        latest = new Posted(latest.number, null);
    }
}
