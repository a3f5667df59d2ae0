package io.annals.testing.operating;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The id of a key alone. */
class KeyIdIT {
    private static final String TABLE = "columns: {shop: STRING, sku: STRING, price: INT}, key: [shop, sku], time: at";

    @TempDir
    Path folder;

    @Test
    void aKeyKeepsItsIdThroughLateChangesAndEditsAndNoOtherKeyHasIt() {
        Project project = new Project(folder).table(TABLE);
        project.annals("load", project.write("a.csv", "shop,sku,price,at", "a,bc,1,2024-02-01", "ab,c,1,2024-02-01"))
                .succeeded();
        project.table(TABLE + ", names: {key-id: item}").annals("check").ended(2, "other 'names'", "migrate");
        project.annals("migrate", "--yes").succeeded();
        Map<String, Set<String>> ids = ids(project);
        // The first half of the SHA-256 of the bytes 4, a, 5, b, c.
        assertThat(ids.get("a"))
                .containsExactly("92067b378e6807949854e8bc635e181a")
                .isNotEqualTo(ids.get("ab"));

        project.table(TABLE + ", names: {key-id: item, written-at: written}");
        project.annals("load", project.write("b.csv", "shop,sku,price,at", "a,bc,1,2024-01-01", "a,bc,2,2024-03-01"))
                .succeeded();
        assertThat(ids(project)).isEqualTo(ids);

        try (Tables tables = project.tables()) {
            OtherEngine.tamper(tables.history(), rows -> rows.get(0).setField("item", "wrong"));
        }
        project.annals("verify").ended(1);
        project.annals("rebuild").succeeded();
        assertThat(ids(project)).isEqualTo(ids);
        project.annals("verify").succeeded();
    }

    /** As they are stored. */
    private static Map<String, Set<String>> ids(Project project) {
        return project.look(tables -> OtherEngine.read(tables.history()).stream()
                .collect(groupingBy(
                        row -> row.getField("shop").toString(),
                        mapping(row -> row.getField("item").toString(), toSet()))));
    }
}
