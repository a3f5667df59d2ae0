package io.annals.testing.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.testing.rig.StandInRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.Base64;
import java.util.BitSet;
import java.util.Map;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.commons.io.function.IOConsumer;
import org.apache.commons.io.function.Uncheck;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * The benchmark's events as Debezium's connector for PostgreSQL sends them with its default settings: each is a transaction of its own,
 * has a key, and has no row from before. As JSON, key and value carry their schemas.
 */
final class DebeziumEvents {
    private static final String JSON_KEY = """
            {'schema':{'type':'struct','fields':[{'type':'int64','optional':false,'field':'id'}],'optional':false,\
            'name':'shop.public.customers.Key'},'payload':{'id':""";
    private static final String JSON_ROW = """
            {'type':'struct','fields':[{'type':'int64','optional':false,'field':'id'},{'type':'string','optional':true,'field':'name'},\
            {'type':'string','optional':true,'field':'email'},{'type':'string','optional':true,'field':'city'},\
            {'type':'string','optional':true,'field':'segment'},{'type':'bytes','optional':true,'name':'org.apache.kafka.connect.data.Decimal',\
            'version':1,'parameters':{'scale':'2','connect.decimal.precision':'12'},'field':'balance'},\
            {'type':'int32','optional':true,'field':'score'},{'type':'boolean','optional':true,'field':'active'},\
            {'type':'int32','optional':true,'name':'io.debezium.time.Date','version':1,'field':'born'}],'optional':true,\
            'name':'shop.public.customers.Value','field':'%s'}""";
    private static final String SNAPSHOT_MARKS =
            "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental";
    private static final String JSON_VALUE =
            """
            {'schema':{'type':'struct','fields':[%s,%s,{'type':'struct','fields':[{'type':'string','optional':false,'field':'version'},\
            {'type':'string','optional':false,'field':'connector'},{'type':'string','optional':false,'field':'name'},\
            {'type':'int64','optional':false,'field':'ts_ms'},{'type':'string','optional':true,'name':'io.debezium.data.Enum','version':1,\
            'parameters':{'allowed':'%s'},'default':'false','field':'snapshot'},{'type':'string','optional':false,'field':'db'},\
            {'type':'string','optional':true,'field':'sequence'},{'type':'int64','optional':true,'field':'ts_us'},\
            {'type':'int64','optional':true,'field':'ts_ns'},{'type':'string','optional':false,'field':'schema'},\
            {'type':'string','optional':false,'field':'table'},{'type':'int64','optional':true,'field':'txId'},\
            {'type':'int64','optional':true,'field':'lsn'},{'type':'int64','optional':true,'field':'xmin'}],'optional':false,\
            'name':'io.debezium.connector.postgresql.Source','version':1,'field':'source'},{'type':'struct','fields':[\
            {'type':'string','optional':false,'field':'id'},{'type':'int64','optional':false,'field':'total_order'},\
            {'type':'int64','optional':false,'field':'data_collection_order'}],'optional':true,'name':'event.block','version':1,\
            'field':'transaction'},{'type':'string','optional':false,'field':'op'},{'type':'int64','optional':true,'field':'ts_ms'},\
            {'type':'int64','optional':true,'field':'ts_us'},{'type':'int64','optional':true,'field':'ts_ns'}],'optional':false,\
            'name':'shop.public.customers.Envelope','version':2},'payload':""".formatted(JSON_ROW.formatted("before"), JSON_ROW.formatted("after"), SNAPSHOT_MARKS);
    private static final String AVRO_KEY =
            "{'type':'record','name':'Key','namespace':'shop.public.customers','fields':[{'name':'id','type':'long'}]}";
    private static final String AVRO_VALUE = """
            {'type':'record','name':'Envelope','namespace':'shop.public.customers','fields':[
              {'name':'before','default':null,'type':['null',{'type':'record','name':'Value','connect.name':'shop.public.customers.Value','fields':[
                {'name':'id','type':'long'}, {'name':'name',TEXT}, {'name':'email',TEXT}, {'name':'city',TEXT}, {'name':'segment',TEXT},
                {'name':'balance','default':null,'type':['null',{'type':'bytes','logicalType':'decimal','precision':12,'scale':2,'connect.version':1,
                  'connect.name':'org.apache.kafka.connect.data.Decimal','connect.parameters':{'scale':'2','connect.decimal.precision':'12'}}]},
                {'name':'score','default':null,'type':['null','int']}, {'name':'active','default':null,'type':['null','boolean']},
                {'name':'born','default':null,'type':['null',{'type':'int','connect.version':1,'connect.name':'io.debezium.time.Date'}]}]}]},
              {'name':'after','default':null,'type':['null','Value']},
              {'name':'source','type':{'type':'record','name':'Source','namespace':'io.debezium.connector.postgresql',
                'connect.name':'io.debezium.connector.postgresql.Source','fields':[
                {'name':'version','type':'string'}, {'name':'connector','type':'string'}, {'name':'name','type':'string'}, {'name':'ts_ms','type':'long'},
                {'name':'snapshot','default':'false','type':[{'type':'string','connect.version':1,'connect.default':'false',
                  'connect.name':'io.debezium.data.Enum','connect.parameters':{'allowed':'%s'}},'null']},
                {'name':'db','type':'string'}, {'name':'sequence',TEXT}, {'name':'ts_us',LONG}, {'name':'ts_ns',LONG},
                {'name':'schema','type':'string'}, {'name':'table','type':'string'}, {'name':'txId',LONG}, {'name':'lsn',LONG}, {'name':'xmin',LONG}]}},
              {'name':'transaction','default':null,'type':['null',{'type':'record','name':'block','namespace':'event','connect.name':'event.block','fields':[
                {'name':'id','type':'string'}, {'name':'total_order','type':'long'}, {'name':'data_collection_order','type':'long'}]}]},
              {'name':'op','type':'string'}, {'name':'ts_ms',LONG}, {'name':'ts_us',LONG}, {'name':'ts_ns',LONG}],
              'connect.version':2,'connect.name':'shop.public.customers.Envelope'}""".formatted(SNAPSHOT_MARKS)
            .replace("TEXT", "'default':null,'type':['null','string']")
            .replace("LONG", "'default':null,'type':['null','long']");
    private static final String VERSION = "3.7.1.Final";
    private static final int SENT_AFTER_MILLIS = 40;

    private final String topic;
    private final String keyStart = JSON_KEY.replace('\'', '"');
    private final String valueStart = JSON_VALUE.replace('\'', '"');
    private final BitSet created = new BitSet();
    private long count;
    private byte[] keyId;
    private byte[] valueId;

    DebeziumEvents(String topic) {
        this.topic = topic;
    }

    /** What an event says, in either form. */
    private record Change(String op, String[] row, long millis, long transaction) {
        long lsn() {
            return 24_000_000 + 400 * transaction;
        }

        String sequence() {
            return "[\"" + (lsn() - 100) + "\",\"" + lsn() + "\"]";
        }

        byte[] balance() {
            return new BigDecimal(row[5]).unscaledValue().toByteArray();
        }

        long born() {
            return LocalDate.parse(row[8]).toEpochDay();
        }
    }

    ProducerRecord<byte[], byte[]> json(Events.Event event) {
        Change change = change(event);
        String[] row = change.row;
        long sent = change.millis + SENT_AFTER_MILLIS;
        String payload = "{'before':null,'after':{'id':" + row[0] + ",'name':'" + row[1] + "','email':'" + row[2]
                + "','city':'" + row[3] + "','segment':'" + row[4] + "','balance':'"
                + Base64.getEncoder().encodeToString(change.balance()) + "','score':" + row[6] + ",'active':" + row[7]
                + ",'born':" + change.born() + "},'source':{'version':'" + VERSION
                + "','connector':'postgresql','name':'shop','ts_ms':" + change.millis
                + ",'snapshot':'false','db':'shop','sequence':'"
                + change.sequence().replace("\"", "\\\"")
                + "','ts_us':" + change.millis + "000,'ts_ns':" + change.millis
                + "000000,'schema':'public','table':'customers','txId':" + change.transaction + ",'lsn':" + change.lsn()
                + ",'xmin':null},'transaction':null,'op':'" + change.op + "','ts_ms':" + sent + ",'ts_us':" + sent
                + "000,'ts_ns':" + sent + "000000}}";
        return record(
                event,
                (keyStart + event.id() + "}}").getBytes(UTF_8),
                (valueStart + payload.replace('\'', '"')).getBytes(UTF_8));
    }

    /** It must come before {@link #avro}. */
    DebeziumEvents registeredIn(StandInRegistry registry) {
        keyId = registry.register("AVRO", AVRO_KEY, Map.of());
        valueId = registry.register("AVRO", AVRO_VALUE, Map.of());
        return this;
    }

    ProducerRecord<byte[], byte[]> avro(Events.Event event) {
        Change change = change(event);
        return record(event, framed(keyId, out -> out.writeLong(event.id())), framed(valueId, out -> {
            out.writeIndex(0);
            writeRow(change, present(out));
            writeSource(change, out);
            out.writeIndex(0);
            out.writeString(change.op);
            for (long unit = 1; unit <= 1_000_000; unit *= 1000) {
                present(out).writeLong(unit * (change.millis + SENT_AFTER_MILLIS));
            }
        }));
    }

    private static void writeRow(Change change, BinaryEncoder out) throws IOException {
        out.writeLong(Long.parseLong(change.row[0]));
        for (int text = 1; text <= 4; text++) {
            present(out).writeString(change.row[text]);
        }
        present(out).writeBytes(change.balance());
        present(out).writeInt(Integer.parseInt(change.row[6]));
        present(out).writeBoolean(Boolean.parseBoolean(change.row[7]));
        present(out).writeLong(change.born());
    }

    private static void writeSource(Change change, BinaryEncoder out) throws IOException {
        out.writeString(VERSION);
        out.writeString("postgresql");
        out.writeString("shop");
        out.writeLong(change.millis);
        out.writeIndex(0);
        out.writeString("false");
        out.writeString("shop");
        present(out).writeString(change.sequence());
        present(out).writeLong(1000 * change.millis);
        present(out).writeLong(1_000_000 * change.millis);
        out.writeString("public");
        out.writeString("customers");
        present(out).writeLong(change.transaction);
        present(out).writeLong(change.lsn());
        out.writeIndex(0);
    }

    /** Chooses the branch after null. */
    private static BinaryEncoder present(BinaryEncoder out) throws IOException {
        out.writeIndex(1);
        return out;
    }

    private static byte[] framed(byte[] schemaId, IOConsumer<BinaryEncoder> body) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(256);
        bytes.writeBytes(schemaId);
        Uncheck.accept(body, EncoderFactory.get().directBinaryEncoder(bytes, null));
        return bytes.toByteArray();
    }

    private Change change(Events.Event event) {
        String op = created.get(event.id()) ? "u" : "c";
        created.set(event.id());
        return new Change(op, Events.row(event.id(), event.revision()), event.millis(), 1000 + count++);
    }

    private ProducerRecord<byte[], byte[]> record(Events.Event event, byte[] key, byte[] value) {
        return new ProducerRecord<>(topic, event.id() % Bench.PARTITIONS, key, value);
    }
}
