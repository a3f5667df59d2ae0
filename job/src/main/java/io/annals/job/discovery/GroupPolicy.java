package io.annals.job.discovery;

import io.annals.connectors.kafka.Broker;
import io.annals.connectors.kafka.Topics;
import io.annals.core.row.Key;
import io.annals.job.operator.KeySerializer;
import io.annals.job.operator.TableKey;
import io.annals.job.operator.TableKeySerializer;
import io.annals.job.operator.WireType;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.pipeline.TablePattern;
import io.annals.job.pipeline.TableSpec;
import io.annals.store.StoreSnapshot;
import io.annals.store.TableState;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** All that differs between a table that is listed by name and a pattern: which tables there are, how they fail, and how their state is keyed. */
public sealed interface GroupPolicy {
    static GroupPolicy of(TableGroup group) {
        return group.pattern() == null ? new Listed(group.table()) : new Matched(group, group.pattern());
    }

    /** The group's tables that are known without asking Kafka. */
    List<TableSpec> known();

    /** The tables in the catalog that a job may write to. */
    List<String> claimable();

    /** Whether a claimable table that has read these topics is the group's. If not, it is fed from elsewhere, and may be another job's. */
    boolean owns(Set<String> topicsRead);

    /** The group's topics, as they are now. */
    Topics describe(Broker broker);

    /** The topics whose tables can be opened or created without looking at a record. */
    Set<String> readyTopics();

    /** The table of each of the group's topics. It asks for the names that Kafka has only if it needs them. */
    List<TopicMatch> match(Supplier<Set<String>> available, Set<String> beingRead);

    /** Whether further tables may turn up while a job runs. */
    boolean mayGrow();

    /** Whether a table that cannot go on is parked while the others go on, as in any group that may grow. If not, its problem ends the job or the command. */
    default boolean parksTables() {
        return mayGrow();
    }

    /** Returns if a table with this problem can be parked, and otherwise throws the problem. */
    default void isolate(RuntimeException problem) {
        if (!parksTables()) {
            throw problem;
        }
    }

    /** A table's topics when a job starts to read them, checked against the table's offsets. */
    Topics resume(Topics planned, List<String> topics, Broker broker, StoreSnapshot tables);

    /** The type of the keys in Flink's state. Savepoints depend on it. */
    WireType<TableKey> keyType();

    /** What a table's keys start with in state. */
    String statePrefix(String table);

    /** The bytes by which a subtask sorts an entry, so that each table's keys come together and in order. */
    byte[] sortKey(int tableId, Key key);

    /** Reads a table's state in the committer as formats 1 and 2 stored it. */
    Map.Entry<String, TableState> readEarlierState(byte[] bytes);

    /** One table, which is all that its operators have. */
    record Listed(TableSpec table) implements GroupPolicy {
        @Override
        public List<TableSpec> known() {
            return List.of(table);
        }

        @Override
        public List<String> claimable() {
            return List.of(table.name());
        }

        @Override
        public boolean owns(Set<String> topicsRead) {
            return true;
        }

        @Override
        public Topics describe(Broker broker) {
            return broker.describe(table.topics());
        }

        @Override
        public Set<String> readyTopics() {
            return table.definition().isComplete() ? Set.copyOf(table.topics()) : Set.of();
        }

        @Override
        public List<TopicMatch> match(Supplier<Set<String>> available, Set<String> beingRead) {
            return table.topics().stream()
                    .map(topic -> new TopicMatch(topic, table.name(), null))
                    .toList();
        }

        @Override
        public boolean mayGrow() {
            return false;
        }

        /** The offsets were checked at planning. Kafka is not asked again, since a broker that is down must not end the job. */
        @Override
        public Topics resume(Topics planned, List<String> topics, Broker broker, StoreSnapshot tables) {
            planned.checkSame(tables.topicIds());
            return planned;
        }

        @Override
        public WireType<TableKey> keyType() {
            return KeySerializer.TYPE;
        }

        @Override
        public String statePrefix(String name) {
            return "";
        }

        @Override
        public byte[] sortKey(int tableId, Key key) {
            return key.bytes();
        }

        @Override
        public Map.Entry<String, TableState> readEarlierState(byte[] bytes) {
            return Map.entry(table.name(), TableState.fromBytes(bytes));
        }
    }

    /** A table for each topic that a pattern matches. They share their operators, so none may hold the others up. */
    record Matched(TableGroup group, TablePattern pattern) implements GroupPolicy {
        @Override
        public List<TableSpec> known() {
            return group.existing();
        }

        @Override
        public List<String> claimable() {
            return group.locate(pattern.name()).neighbours().stream()
                    .filter(pattern::covers)
                    .toList();
        }

        @Override
        public boolean owns(Set<String> topicsRead) {
            return topicsRead.stream().anyMatch(topic -> pattern.tableOf(topic).isPresent());
        }

        @Override
        public Topics describe(Broker broker) {
            return broker.describe(broker.topicNames().stream()
                    .filter(topic -> pattern.tableOf(topic).isPresent())
                    .toList());
        }

        @Override
        public Set<String> readyTopics() {
            return known().stream().flatMap(table -> table.topics().stream()).collect(Collectors.toSet());
        }

        @Override
        public List<TopicMatch> match(Supplier<Set<String>> available, Set<String> beingRead) {
            return TopicMatch.of(pattern, available.get(), beingRead);
        }

        @Override
        public boolean mayGrow() {
            return true;
        }

        @Override
        public Topics resume(Topics planned, List<String> topics, Broker broker, StoreSnapshot tables) {
            Topics now = broker.describe(topics, Topics::deleted);
            now.checkResumable(tables.topicIds(), tables.offsets());
            return now;
        }

        @Override
        public WireType<TableKey> keyType() {
            return TableKeySerializer.TYPE;
        }

        @Override
        public String statePrefix(String table) {
            return table;
        }

        @Override
        public byte[] sortKey(int tableId, Key key) {
            return ByteBuffer.allocate(Short.BYTES + key.bytes().length)
                    .putShort((short) tableId)
                    .put(key.bytes())
                    .array();
        }

        @Override
        public Map.Entry<String, TableState> readEarlierState(byte[] bytes) {
            return TableState.fromNamedBytes(bytes);
        }
    }
}
