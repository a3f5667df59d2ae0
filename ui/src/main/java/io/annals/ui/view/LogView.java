package io.annals.ui.view;

import io.annals.job.query.CommandLog;
import io.annals.ui.page.Cell;
import io.annals.ui.page.Grid;
import io.annals.ui.page.Pager;
import io.annals.ui.page.Question;
import java.util.LinkedHashMap;
import java.util.Map;

/** Who loaded, retracted, erased, migrated, expired or tagged, when and why? */
public final class LogView extends View {
    private final Question log;

    LogView(Visit visit) {
        super(visit);
        log = ask(
                "log",
                "The whole log",
                visit.command("log"),
                out -> CommandLog.list(visit.pipeline().expanded(), out));
    }

    @Override
    void load() {
        grid = Grid.read(log, Pager.of(visit.address), (names, values) -> {
            Map<String, Cell> cells = new LinkedHashMap<>();
            for (int i = 0; i < names.size(); i++) {
                Cell.Kind kind = switch (names.get(i)) {
                    case "time" -> Cell.Kind.INSTANT;
                    case "reason", "effect" -> Cell.Kind.PROSE;
                    default -> Cell.Kind.TEXT;
                };
                cells.put(names.get(i), Cell.own(values.get(i), kind));
            }
            if (visit.address.get(Visit.TABLE) != null) {
                cells.remove("table");
            }
            return cells;
        });
    }
}
