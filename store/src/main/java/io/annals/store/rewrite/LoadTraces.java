package io.annals.store.rewrite;

import static java.util.Objects.requireNonNull;

import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.FileId;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.SnapshotBound;
import io.annals.core.journal.SourceTable;
import io.annals.core.journal.Truncate;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.row.FolderFields;
import io.annals.core.row.Key;
import io.annals.core.row.Ranges;
import io.annals.core.row.Scope;
import io.annals.store.journal.JournalScan;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Finds where loads still spell out keys that have been erased: in a scope such as {@code --scope email=...}, or in the path of a file
 * such as {@code email=.../orders.csv}. Where no other key is left in that scope or file, the scope is hidden and the file loses its
 * path. A hidden scope holds the same keys as before, so no history changes.
 */
final class LoadTraces {
    /** A shorter value, such as 7, is in many paths by chance. */
    private static final int TELLING_LENGTH = 5;

    private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}]+|[^\\p{L}\\p{N}]");

    private final JournalScan journal;
    private final ControlEntries control;
    private final Set<Integer> hiddenScopes = new HashSet<>();
    private final Set<FileId> hiddenFiles = new HashSet<>();
    private final Set<Integer> sharedPaths = new TreeSet<>();

    /** The journal must have lost the keys' entries. The control entries may be from before that, since only their loads matter. */
    LoadTraces(JournalScan journal, ControlEntries control, Set<Key> keys) {
        this.journal = journal;
        this.control = control;
        if (!control.loads().isEmpty()) {
            findScopes(keys);
            findFiles(keys);
        }
    }

    /** The loads whose paths spell an erased key, and stay since their files have other keys too. */
    Set<Integer> sharedPaths() {
        return sharedPaths;
    }

    /** The loads that have entries to be written anew. */
    Set<Integer> loads() {
        Set<Integer> loads = new HashSet<>(hiddenScopes);
        hiddenFiles.forEach(file -> loads.add(file.load()));
        return loads;
    }

    /** Whether an entry must be written anew. A load's own entry, and those that are from none of its lines, have its first file as origin. */
    boolean hasTrace(JournalEntry entry) {
        return entry instanceof Load load
                ? hiddenScopes.contains(load.number()) || load.files().stream().anyMatch(hiddenFiles::contains)
                : !(entry instanceof ControlEntry.LoadRetraction)
                        && hiddenFiles.contains(entry.origin().file());
    }

    JournalEntry without(JournalEntry entry, Erasures erasures) {
        if (entry instanceof Load load) {
            return load.withoutPaths(
                    hiddenFiles::contains,
                    hiddenScopes.contains(load.number()) ? erasures.hide(load.scope()) : load.scope());
        }
        Origin origin = entry.origin().from(Origin.ERASED);
        if (entry instanceof ChangeEntry absence) {
            return absence.withOrigin(origin);
        } else if (entry instanceof Truncate truncate) {
            return Truncate.behind(truncate.ofAnyKey().withOrigin(origin));
        } else if (entry instanceof SourceTable table) {
            return table.withOrigin(origin);
        } else if (entry instanceof SnapshotBound bound) {
            return bound.withOrigin(origin);
        } else if (entry instanceof Decoded.Reject reject) {
            // The reason for a row outside the scope names that scope.
            Scope scope = control.load(origin.load()).scope();
            String reason = hiddenScopes.contains(origin.load())
                    ? reject.reason().replace(control.tableSchema().describe(scope.values()) + ".", Origin.ERASED + ".")
                    : reject.reason();
            return new Decoded.Reject(origin, reject.row(), reason, reject.raw(), reject.time());
        }
        return new Decoded.Erased(origin);
    }

    private void findScopes(Set<Key> keys) {
        Map<Scope, List<Load>> byScope = control.loads().stream()
                .filter(load -> !load.scope().isWhole() && !load.scope().isHidden())
                .collect(Collectors.groupingBy(Load::scope));
        Map<Object, Scope> byColumns = new HashMap<>();
        byScope.keySet().forEach(scope -> byColumns.putIfAbsent(scope.columns(), scope));
        Set<Scope> reached = byColumns.values().stream()
                .flatMap(kind -> keys.stream().map(kind::around))
                .filter(byScope::containsKey)
                .collect(Collectors.toSet());
        for (Scope scope : reached) {
            AtomicBoolean others = new AtomicBoolean();
            if (!keys.contains(scope.values())) {
                journal.forKeys(scope).readAll((key, entry) -> others.set(true));
            }
            if (!others.get()) {
                requireNonNull(byScope.get(scope)).forEach(load -> hiddenScopes.add(load.number()));
            }
        }
    }

    private void findFiles(Set<Key> keys) {
        Set<String> values = new HashSet<>();
        keys.forEach(key -> addValues(key, values));
        int longest = values.stream().mapToInt(String::length).max().orElse(0);
        Map<FileId, Boolean> telling = new HashMap<>();
        Ranges loads = new Ranges();
        for (Load load : control.loads()) {
            for (FileId file : load.files()) {
                String path = load.details().files().get(file.file());
                if (hiddenScopes.contains(load.number())) {
                    hiddenFiles.add(file);
                } else if (!path.equals(Origin.ERASED)) {
                    spells(FolderFields.unescape(path).toLowerCase(Locale.ROOT), values, longest)
                            .ifPresent(sure -> {
                                telling.put(file, sure);
                                loads.add(load.number(), load.number());
                            });
                }
            }
        }
        Set<FileId> withErased = new HashSet<>();
        Set<FileId> withOthers = new HashSet<>();
        journal.readLoads(loads, (key, entry) -> {
            FileId file = entry.origin().file();
            boolean ofLine = entry.origin().position() > 0;
            if (telling.containsKey(file) && entry instanceof Decoded.Erased) {
                withErased.add(file);
            } else if (telling.containsKey(file) && ofLine && !key.equals(Key.NONE)) {
                withOthers.add(file);
            }
        });
        telling.forEach((file, sure) -> {
            if (withOthers.contains(file)) {
                // One value of a composite key is no secret while other keys have it too.
                if (sure && control.tableSchema().keyColumns().size() == 1) {
                    sharedPaths.add(file.load());
                }
            } else if (sure || (withErased.contains(file) && !mayHaveUnchangedRows(control.load(file.load())))) {
                hiddenFiles.add(file);
            }
        });
    }

    /** The journal lacks those rows of an extract that the one before it had too, so a file may have more keys than entries. */
    private static boolean mayHaveUnchangedRows(Load load) {
        return load.isExtract() && load.details().records() > load.files().size();
    }

    private void addValues(Key key, Set<String> values) {
        Cells cell = new Cells(key.row());
        for (NestedField column : control.tableSchema().keyColumns()) {
            cell.next();
            values.add(String.valueOf(Display.of(column.type(), CellCodec.read(column.type(), cell)))
                    .toLowerCase(Locale.ROOT));
        }
    }

    /**
     * Empty if no value occurs in a path as whole words. Otherwise whether the match can hardly be chance: the value is long, or
     * follows an equals sign.
     */
    private static Optional<Boolean> spells(String path, Set<String> values, int longest) {
        List<MatchResult> words = WORD.matcher(path).results().toList();
        Optional<Boolean> found = Optional.empty();
        for (int first = 0; first < words.size(); first++) {
            int start = words.get(first).start();
            for (int last = first; last < words.size() && words.get(last).end() - start <= longest; last++) {
                int end = words.get(last).end();
                if (values.contains(path.substring(start, end))) {
                    if (end - start >= TELLING_LENGTH || path.startsWith("=", start - 1)) {
                        return Optional.of(true);
                    }
                    found = Optional.of(false);
                }
            }
        }
        return found;
    }
}
