package io.annals.testing.rig;

import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.TableRole;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.heartbeat.Writers;
import io.annals.store.iceberg.IcebergCommitter;
import io.annals.store.iceberg.IcebergStore;
import org.apache.iceberg.Table;

/** A history and its journal as another engine has them: Iceberg tables that can be refreshed and changed. */
public final class Tables implements AutoCloseable {
    private final IcebergCommitter committer;

    public Tables(IcebergStore store) {
        store.open().close();
        committer = store.committer();
    }

    public Table history() {
        return committer.live(TableRole.HISTORY).table();
    }

    public Table journal() {
        return committer.live(TableRole.JOURNAL).table();
    }

    public void refresh() {
        committer.refresh();
    }

    /** As Annals sees them. */
    public StoreSnapshot snapshot() {
        return committer.snapshot();
    }

    public Writers writers() {
        return snapshot().writers(WriterProcess.LOCAL);
    }

    @Override
    public void close() {
        committer.close();
    }
}
