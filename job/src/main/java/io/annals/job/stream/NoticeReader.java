package io.annals.job.stream;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.function.Uncheck;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.jobgraph.tasks.TaskOperatorEventGateway;
import org.apache.flink.util.SerializedValue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Fetches a table's notices from its {@link NoticeBoard}, one after the other. */
public final class NoticeReader {
    private static final Logger LOG = LoggerFactory.getLogger(NoticeReader.class);

    private final TaskOperatorEventGateway gateway;
    private final OperatorID board;
    private volatile long seen;
    private volatile boolean closed;

    public NoticeReader(Environment task, Uids uids) {
        gateway = task.getOperatorCoordinatorEventGateway();
        board = Uids.operatorId(uids.commit());
    }

    /** The next notice of a kind. Later ones may overtake it only once those who need it have answered. */
    public <T extends Notice> CompletableFuture<T> next(Class<T> kind) {
        CompletableFuture<T> found = new CompletableFuture<>();
        poll(kind, found);
        return found;
    }

    public void close() {
        closed = true;
    }

    /** A JobManager that does not answer is Flink's to notice, so it just asks again. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private <T extends Notice> void poll(Class<T> kind, CompletableFuture<T> found) {
        if (closed) {
            return;
        }
        gateway.sendRequestToCoordinator(board, Uncheck.get(() -> new SerializedValue<>(new NoticeBoard.Poll(seen))))
                .thenApply(NoticeBoard.Posted::unwrap)
                .whenComplete((posted, failure) -> {
                    if (failure != null) {
                        LOG.warn("The JobManager gave no notice, and is asked again", failure);
                        CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS).execute(() -> poll(kind, found));
                        return;
                    }
                    seen = posted.number();
                    if (kind.isInstance(posted.notice())) {
                        found.complete(kind.cast(posted.notice()));
                    } else {
                        poll(kind, found);
                    }
                });
    }
}
