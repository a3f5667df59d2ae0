package io.annals.connectors.formats.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.connectors.UnreachableException;
import io.annals.connectors.UserException;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.core.AnnalsException;
import io.annals.core.Json;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * A schema registry with Confluent's API.
 *
 * @param userInfo {@code user:password} for basic authentication
 * @param patience how long a registry that is down is tried before the job fails
 */
public record SchemaRegistry(String url, @Nullable String userInfo, Duration patience) implements Serializable {
    private static final int NO_SUCH_SCHEMA = 40403;
    /** The start of a subject that is not in the default context. Its references are in that context too. */
    private static final Pattern CONTEXT = Pattern.compile(":\\.[^:]*:");

    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(Duration.ofSeconds(5))
            .build();

    /** How a record names its schema. */
    sealed interface SchemaId {}

    /** A number is unique only within one of the registry's contexts, which the subject leads to. */
    record Numbered(int id, String subject) implements SchemaId {
        @Override
        public String toString() {
            return Integer.toString(id);
        }
    }

    record Guid(UUID id) implements SchemaId {
        @Override
        public String toString() {
            return id.toString();
        }
    }

    /** The writer's schema of an id. Only the registry's word that it has no such schema makes a record bad. */
    Schema schema(SchemaId id) {
        String path = (id instanceof Guid ? "/schemas/guids/" : "/schemas/ids/") + id;
        JsonNode answer = get(id instanceof Numbered numbered ? path + "?subject=" + escape(numbered.subject) : path);
        if (id instanceof Numbered && answer.has("error_code")) {
            answer = get(path); // Its subject may be named after the record, not after the topic.
        }
        if (answer.path("error_code").asInt() == NO_SUCH_SCHEMA) {
            throw new BadRecordException("the schema registry has no schema with the id " + id + ".");
        }
        // Debezium makes namespaces of topic prefixes, hyphens and all.
        return parse(answer, new Schema.Parser(NameValidator.NO_VALIDATION), new HashSet<>());
    }

    /** Refuses a registry that does not answer, or that does not let this user in. */
    public void check() {
        if (!get("/subjects").isArray()) {
            throw wrong("does not list its subjects");
        }
    }

    private Schema parse(JsonNode answer, Schema.Parser parser, Set<String> seen) {
        if (!answer.has("schema")) {
            throw wrong("answered " + answer);
        } else if (!answer.path("schemaType").asText("AVRO").equals("AVRO")) {
            throw new BadRecordException(
                    "the record's schema is " + answer.get("schemaType").asText() + ", not Avro.");
        }
        Matcher context = CONTEXT.matcher(answer.path("subject").asText());
        String prefix = context.lookingAt() ? context.group() : "";
        for (JsonNode reference : answer.path("references")) {
            String subject = reference.path("subject").asText();
            String path = "/subjects/" + escape(CONTEXT.matcher(subject).lookingAt() ? subject : prefix + subject)
                    + "/versions/" + reference.path("version").asInt() + "?deleted=true";
            if (seen.add(path)) {
                parse(get(path), parser, seen);
            }
        }
        try {
            return parser.setValidateDefaults(false).parse(answer.get("schema").asText());
        } catch (AvroRuntimeException e) {
            throw wrong("gave a schema that is not Avro's: " + e.getMessage());
        }
    }

    private static String escape(String subject) {
        return URLEncoder.encode(subject, UTF_8).replace("+", "%20");
    }

    private JsonNode get(String path) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url.replaceAll("/+$", "") + path))
                .timeout(Duration.ofSeconds(10));
        if (userInfo != null) {
            request.header("Authorization", "Basic " + Base64.getEncoder().encodeToString(userInfo.getBytes(UTF_8)));
        }
        long deadline = System.nanoTime() + patience.toNanos();
        for (long pause = 100; ; pause = Math.min(2 * pause, 3000)) {
            String problem;
            try {
                HttpResponse<String> response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
                int status = response.statusCode();
                if (status == 200 || (status == 404 && response.body().contains("error_code"))) {
                    return Json.read(response.body(), JsonNode.class);
                } else if (status < 500 && status != 408 && status != 429) {
                    throw wrong("answered HTTP " + status + " for " + path);
                }
                problem = "HTTP " + status;
            } catch (IOException | UncheckedIOException e) {
                problem = AnnalsException.reason(e);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException(e);
            }
            if (System.nanoTime() > deadline) {
                throw new UnreachableException(this + " does not answer: " + problem
                        + ". No record is lost; start again" + " when it is back.");
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pause));
        }
    }

    private UserException wrong(String problem) {
        return new UserException(
                this + " " + problem + ". Check 'url' and 'basic.auth.user.info' under 'schema-registry'.");
    }

    @Override
    public String toString() {
        return "The schema registry at " + url;
    }
}
