package io.annals.job.verify;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ChangeEntry.Kind;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.FileId;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.Retraction;
import io.annals.core.journal.Retractions;
import io.annals.core.journal.Truncate;
import io.annals.core.row.Key;
import io.annals.core.source.Places;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Finds those of a key's changes that no retraction and no second reading has taken back. Every truncate is a change of every key. */
final class CountedChanges {
    private final ControlEntries control;
    private final VerifyRows rows;
    private final Set<Integer> retractedLoads = new HashSet<>();

    /** The retractions of formats 1 and 2. */
    private final Map<Key, List<ControlEntry.KeyRetraction>> retractedInstants = new HashMap<>();

    private final Map<Places.Input, List<Retractions.Held>> retractedPlaces;
    private final Set<FileId> replaced = new HashSet<>();

    /** For a file that is read again, the reading whose rank it keeps. */
    private final Map<FileId, FileId> ranks = new HashMap<>();

    private final List<ChangeEntry> truncates = new ArrayList<>();

    CountedChanges(ControlEntries control, VerifyRows rows) {
        this.control = control;
        this.rows = rows;
        Set<Long> undone = control.entries().stream()
                .flatMap(entry ->
                        entry instanceof ControlEntry.Undo undo ? Stream.of(undo.retraction()) : Stream.empty())
                .collect(toSet());
        for (ControlEntry entry : control.entries()) {
            boolean holds = !undone.contains(entry.origin().epoch());
            if (entry instanceof Truncate truncate && !truncate.isAbsence()) {
                truncates.add(truncate.ofAnyKey());
            } else if (entry instanceof ControlEntry.LoadRetraction && holds) {
                retractedLoads.add(entry.origin().load());
            } else if (entry instanceof ControlEntry.KeyRetraction instant && holds) {
                retractedInstants
                        .computeIfAbsent(control.tableSchema().keyOf(instant.row()), any -> new ArrayList<>())
                        .add(instant);
            }
        }
        control.loads().forEach(this::noteReadings);
        retractedPlaces = control.retractions().held().stream()
                .collect(groupingBy(held -> held.run().input()));
    }

    /** Whether a load has neither been retracted nor had a file read again. */
    boolean countsWhole(Load load) {
        return !retractedLoads.contains(load.number()) && load.files().stream().noneMatch(replaced::contains);
    }

    /** The steps have their own times still, and are in no order. */
    List<Step> of(Key key, List<ChangeEntry> entries) {
        List<ControlEntry.KeyRetraction> instants =
                retractedInstants.isEmpty() ? List.of() : retractedInstants.getOrDefault(key, List.of());
        List<Step> counted = new ArrayList<>(entries.size() + truncates.size());
        for (ChangeEntry entry : entries) {
            if (!entry.kind().isExtracted() && entry.kind() != Kind.VERSION_START && !isRetracted(entry, instants)) {
                add(entry, counted);
            }
        }
        truncates.forEach(truncate -> add(truncate, counted));
        return counted;
    }

    private void noteReadings(Load load) {
        List<Load.Reading> readings = load.details().readings();
        for (int file = 0; file < readings.size(); file++) {
            Load.Reading reading = readings.get(file);
            if (!reading.replaces().isEmpty()) {
                ranks.put(new FileId(load.number(), file), requireNonNull(reading.rank()));
                replaced.addAll(retractedLoads.contains(load.number()) ? List.of() : reading.replaces());
            }
        }
    }

    private static boolean isRetracted(ChangeEntry entry, List<ControlEntry.KeyRetraction> instants) {
        for (ControlEntry.KeyRetraction instant : instants) {
            if (instant.time() == entry.time()
                    && instant.origin().epoch() > entry.origin().epoch()) {
                return true;
            }
        }
        return entry.mark() == ChangeEntry.Mark.RETRACTED;
    }

    /** Of a file's readings only the last counts, in the place of the first. A snapshot's read that is taken back leaves a gap. */
    private void add(ChangeEntry entry, List<Step> counted) {
        Origin origin = entry.origin();
        if (retractedLoads.contains(origin.load()) || replaced.contains(origin.file())) {
            return;
        }
        Step step = new Step(entry);
        FileId first = ranks.get(origin.file());
        if (first != null) {
            step.epoch = control.load(first.load()).epoch();
            step.partition = first.file();
        }
        boolean whole = false;
        for (Retraction retraction : listing(step)) {
            whole |= retraction.details().columns().isEmpty();
            step.row = rows.leavingOut(step.row, retraction.details().columns());
        }
        step.kind = whole && step.kind == Kind.SNAPSHOT_READ ? Kind.SNAPSHOT_GAP : step.kind;
        if (!whole || step.kind == Kind.SNAPSHOT_GAP) {
            counted.add(step);
        }
    }

    /** A retraction lists the places of its changes. It has a later epoch's change too if that is the same Kafka record, with a time in the span. */
    private List<Retraction> listing(Step step) {
        if (retractedPlaces.isEmpty()) {
            return List.of();
        }
        long ownEpoch = step.entry.origin().epoch();
        return retractedPlaces
                .getOrDefault(new Places.Input(step.topic(), step.partition, step.kind.isGone()), List.of())
                .stream()
                .filter(held -> held.run().contains(step.entry.origin().position()) && ownEpoch < held.until())
                .filter(held -> step.epoch == held.run().epoch()
                        || (held.run().rereadable()
                                && ownEpoch > held.retraction().origin().epoch()
                                && held.retraction().spans(step.time)))
                .map(Retractions.Held::retraction)
                .toList();
    }
}
