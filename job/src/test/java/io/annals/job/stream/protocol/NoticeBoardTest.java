package io.annals.job.stream.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class NoticeBoardTest {
    private static final Notice READ = new Notice.Read("shop.items", 0, 2);

    private final NoticeBoard board = new NoticeBoard();

    @Test
    void aNoticeReplacesOnlyTheLastOnItsOwnSubject() {
        Notice committed = new Notice.Committed("shop.items", 2, -1);
        Notice other = new Notice.Forget("shop.other");

        post(
                new Notice.StopCompaction("shop.items"),
                new Notice.Committed("shop.items", 1, -1),
                other,
                READ,
                committed);

        assertThat(poll(0).join().notices()).containsExactly(other, READ, committed);
    }

    @Test
    void aPollWaitsForWhatItHasNotSeen() {
        post(new Notice.Forget("shop.other"));
        CompletableFuture<NoticeBoard.Posted> waiting = poll(poll(0).join().number());

        post(READ);

        assertThat(waiting.join().notices()).containsExactly(READ);
    }

    @Test
    void restartedTasksGetNoNoticeOfTheAttemptBefore() {
        post(new Notice.Forget("shop.other"));

        board.executionAttemptFailed(0, 0, null);
        post(READ);

        assertThat(poll(0).join().notices()).containsExactly(READ);
    }

    private void post(Notice... notices) {
        List.of(notices).forEach(notice -> board.handleEventFromOperator(0, 0, notice));
    }

    private CompletableFuture<NoticeBoard.Posted> poll(long after) {
        return board.handleCoordinationRequest(new NoticeBoard.Poll(after)).thenApply(NoticeBoard.Posted::unwrap);
    }
}
