package io.annals.connectors.formats.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.core.Json;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UnreachableException;
import io.annals.core.problem.UserException;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.util.Tasks;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;

/**
 * A schema registry with Confluent's API.
 *
 * @param settings those of {@link #SETTINGS} that are given
 * @param patience how long a registry that is down is tried before the job fails
 */
public record SchemaRegistry(String url, Map<String, String> settings, Duration patience) implements Serializable {
    /** They are named as for Confluent's own client. */
    public static final List<String> SETTINGS = List.of(
            "basic.auth.user.info",
            "bearer.auth.token",
            "bearer.auth.logical.cluster",
            "bearer.auth.identity.pool.id",
            "ssl.truststore.location",
            "ssl.truststore.password",
            "ssl.truststore.type",
            "ssl.keystore.location",
            "ssl.keystore.password",
            "ssl.keystore.type",
            "ssl.key.password");

    private static final int NO_SUCH_SCHEMA = 40403;
    /** The start of a subject that is not in the default context. Its references are in that context too. */
    private static final Pattern CONTEXT = Pattern.compile(":\\.[^:]*:");

    /** One client for each set of settings, since those say which certificates a client trusts. */
    private static final Map<Map<String, String>, HttpClient> CLIENTS = new ConcurrentHashMap<>();

    /** A schema's text, and those that it refers to, each after all that it needs itself. */
    record Texts(String type, String text, List<Reference> references) {}

    record Reference(String name, String text) {}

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

    /** The writer's schema of an id. A record is bad only if the registry answers that it has no such schema. */
    Texts schema(SchemaId id) {
        String path = (id instanceof Guid ? "/schemas/guids/" : "/schemas/ids/") + id;
        JsonNode answer = get(id instanceof Numbered numbered ? path + "?subject=" + escape(numbered.subject) : path);
        if (id instanceof Numbered && answer.has("error_code")) {
            answer = get(path); // Its subject may be named after the record, not after the topic.
        }
        if (answer.path("error_code").asInt() == NO_SUCH_SCHEMA) {
            throw new BadRecordException("the schema registry has no schema with the id " + id + ".");
        }
        List<Reference> references = new ArrayList<>();
        String text = resolve(answer, references, new HashSet<>());
        return new Texts(answer.path("schemaType").asText("AVRO"), text, references);
    }

    /** Refuses a registry that does not answer, or that does not let this user in. */
    public void check() {
        if (!get("/subjects").isArray()) {
            throw wrong("does not list its subjects");
        }
    }

    private String resolve(JsonNode answer, List<Reference> references, Set<String> seen) {
        if (!answer.has("schema")) {
            throw wrong("answered " + answer);
        }
        Matcher context = CONTEXT.matcher(answer.path("subject").asText());
        String prefix = context.lookingAt() ? context.group() : "";
        for (JsonNode reference : answer.path("references")) {
            String subject = reference.path("subject").asText();
            String path = "/subjects/" + escape(CONTEXT.matcher(subject).lookingAt() ? subject : prefix + subject)
                    + "/versions/" + reference.path("version").asInt() + "?deleted=true";
            if (seen.add(path)) {
                references.add(new Reference(reference.path("name").asText(), resolve(get(path), references, seen)));
            }
        }
        return answer.get("schema").asText();
    }

    private static String escape(String subject) {
        return URLEncoder.encode(subject, UTF_8).replace("+", "%20");
    }

    private JsonNode get(String path) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url.replaceAll("/+$", "") + path))
                .timeout(Duration.ofSeconds(10));
        setting("basic.auth.user.info")
                .ifPresent(login -> request.setHeader(
                        "Authorization", "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8))));
        setting("bearer.auth.token").ifPresent(token -> request.setHeader("Authorization", "Bearer " + token));
        setting("bearer.auth.logical.cluster").ifPresent(cluster -> request.header("target-sr-cluster", cluster));
        setting("bearer.auth.identity.pool.id").ifPresent(pool -> request.header("Confluent-Identity-Pool-Id", pool));
        HttpClient http = CLIENTS.computeIfAbsent(settings, any -> client());
        List<JsonNode> answer = new ArrayList<>();
        Tasks.foreach(request.build())
                .retry(Integer.MAX_VALUE - 1)
                .exponentialBackoff(100, 3000, patience.toMillis(), 2)
                .onlyRetryOn(UnreachableException.class)
                .run(built -> answer.add(send(http, built, path)));
        return answer.get(0);
    }

    private JsonNode send(HttpClient http, HttpRequest request, String path) {
        try {
            HttpResponse<String> response = http.send(request, HttpResponse.BodyHandlers.ofString());
            int status = response.statusCode();
            if (status == 200 || (status == 404 && response.body().contains("error_code"))) {
                return Json.read(response.body(), JsonNode.class);
            }
            throw status < 500 && status != 408 && status != 429
                    ? wrong("answered HTTP " + status + " for " + path)
                    : down("HTTP " + status);
        } catch (UncheckedIOException e) {
            throw wrong("did not answer in JSON for " + path + ", as a registry does");
        } catch (IOException e) {
            throw ExceptionUtils.indexOfType(e, CertificateException.class) >= 0
                    ? wrong("is not trusted: " + AnnalsException.reason(e))
                    : down(AnnalsException.reason(e));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    private UnreachableException down(String problem) {
        return new UnreachableException(
                this + " does not answer: " + problem + ". No record is lost; start again when it is back.");
    }

    private Optional<String> setting(String name) {
        return Optional.ofNullable(settings.get(name)).map(String::strip);
    }

    /** Kafka's client reads the stores, so they take the same forms as under 'kafka'. */
    private HttpClient client() {
        HttpClient.Builder client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(Duration.ofSeconds(5));
        if (settings.keySet().stream().anyMatch(name -> name.startsWith("ssl."))) {
            try (DefaultSslEngineFactory tls = new DefaultSslEngineFactory()) {
                tls.configure(new ConfigDef().withClientSslSupport().parse(settings));
                client.sslContext(tls.sslContext());
            } catch (KafkaException e) {
                throw wrong("cannot be asked: " + e.getMessage());
            }
        }
        return client.build();
    }

    private UserException wrong(String problem) {
        return new UserException(
                this + " " + problem + ". Check the 'url', the login and the stores under 'schema-registry'.");
    }

    @Override
    public String toString() {
        return "The schema registry at " + url;
    }
}
