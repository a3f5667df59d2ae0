package io.annals.core.replay;

import io.annals.core.Words;
import io.annals.core.journal.Origin;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What is wrong with a load's input: the first few faults by their places, and how many others there are of each kind. */
public final class Faults implements Serializable {
    private static final int MAX_LISTED = 20;
    private static final int MAX_KINDS = 20;
    private static final String OTHER = "other reasons.";
    private static final Pattern VALUE =
            Pattern.compile("(?s)\".*?\"(?= [a-z])|\\(value withheld\\)|(?<= )-?\\d[\\w.:+-]*(?= (is|has|does) )");

    private record Fault(Origin origin, String text, String kind) implements Serializable {}

    private final List<Fault> listed = new ArrayList<>();
    private final Map<String, Long> others = new HashMap<>();

    /** A bad record. Its kind is its reason without the value. */
    public void add(Origin origin, String reason) {
        add(origin, origin.place() + ": " + reason, VALUE.matcher(reason).replaceAll("..."));
    }

    /** Several tasks may each find the same fault of a file that they share. */
    public void add(Origin origin, String text, String kind) {
        if (listed.contains(new Fault(origin, text, kind))) {
            return;
        }
        listed.add(new Fault(origin, text, kind));
        listed.sort(Comparator.<Fault>comparingInt(fault -> fault.origin.load())
                .thenComparingInt(fault -> fault.origin.partition())
                .thenComparingLong(fault -> fault.origin.position()));
        if (listed.size() > MAX_LISTED) {
            count(listed.remove(MAX_LISTED).kind, 1);
        }
    }

    public void add(Faults more) {
        more.listed.forEach(fault -> add(fault.origin, fault.text, fault.kind));
        more.others.forEach(this::count);
    }

    public long count() {
        return listed.size()
                + others.values().stream().mapToLong(Long::longValue).sum();
    }

    public boolean isEmpty() {
        return listed.isEmpty();
    }

    public List<String> lines() {
        Comparator<Map.Entry<String, Long>> mostFirst = Map.Entry.comparingByValue(Comparator.reverseOrder());
        Stream<String> counted = others.entrySet().stream()
                .sorted(mostFirst.thenComparing(Map.Entry.comparingByKey()))
                .map(kind -> "And " + Words.number(kind.getValue()) + " more: " + kind.getKey());
        return Stream.concat(listed.stream().map(Fault::text), counted).toList();
    }

    private void count(String kind, long count) {
        others.merge(others.size() < MAX_KINDS || others.containsKey(kind) ? kind : OTHER, count, Long::sum);
    }
}
