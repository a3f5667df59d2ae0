package io.annals.store.catalog;

import static java.util.Objects.requireNonNull;

import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.RetryableException;
import io.annals.core.problem.StartOverException;
import io.annals.core.problem.UnreachableException;
import java.io.FileNotFoundException;
import java.io.Serializable;
import java.nio.file.FileSystemException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.RejectedExecutionException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.common.DynMethods;
import org.apache.iceberg.exceptions.BadRequestException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * A failure in the work on one table that comes from that table's name, records, files or rights. A restart of the job would
 * only meet it again, so under a pattern it parks that table alone. An outage is no such failure.
 *
 * @param lasting whether it is certain to come again until the user has acted, as when a record is its cause
 */
public record TableFailure(String reason, boolean lasting) implements Serializable {
    private static final int FORBIDDEN = 403;

    /** What a catalog throws when it has understood a request about a table, and refuses it. */
    private static final List<Class<?>> REFUSALS = List.of(
            ValidationException.class,
            IllegalArgumentException.class,
            BadRequestException.class,
            ForbiddenException.class);

    private static final List<Class<?>> OF_ONE_PATH = List.of(
            NoSuchTableException.class,
            NotFoundException.class,
            FileNotFoundException.class,
            FileSystemException.class);

    private static final List<Class<?>> OF_THE_JOB = List.of(
            UnreachableException.class,
            StartOverException.class,
            CancellationException.class,
            RejectedExecutionException.class);

    /** Gives nothing for a failure that may be an outage, or the end of the task. The innermost cause decides. */
    public static Optional<TableFailure> of(RuntimeException failure) {
        Throwable cause = ExceptionUtils.getRootCause(failure);
        if (isAny(OF_THE_JOB, cause)) {
            return Optional.empty();
        } else if (cause instanceof AnnalsException) {
            return Optional.of(
                    new TableFailure(requireNonNull(cause.getMessage()), !(cause instanceof RetryableException)));
        } else if (isRefusal(failure) || isAny(OF_ONE_PATH, cause) || isForbiddenByAws(cause) || isInCode(cause)) {
            String firstLine = AnnalsException.reason(failure).replaceAll("(?s)\\.?(\\R.*)?\\z", "");
            String reason = cause.getClass().getSimpleName() + ": " + firstLine + ". The log has the details.";
            return Optional.of(new TableFailure(reason, false));
        }
        return Optional.empty();
    }

    /** Whether a catalog has refused a request, rather than failed to answer it. */
    public static boolean isRefusal(RuntimeException failure) {
        return isAny(REFUSALS, ExceptionUtils.getRootCause(failure));
    }

    /** Whether a service of AWS has answered with 403. Its client's classes are not on the path that this is compiled with. */
    public static boolean isForbiddenByAws(Throwable failure) {
        DynMethods.UnboundMethod status = DynMethods.builder("statusCode")
                .impl(failure.getClass())
                .orNoop()
                .build();
        return Integer.valueOf(FORBIDDEN).equals(status.invoke(failure));
    }

    /** Java's own unchecked exceptions, and those of Avro and Parquet, come from values and schemas, not from services. */
    private static boolean isInCode(Throwable cause) {
        return cause instanceof RuntimeException
                && cause.getClass().getName().matches("java\\..*|.*\\.apache\\.(avro|parquet)\\..*");
    }

    private static boolean isAny(List<Class<?>> kinds, Throwable cause) {
        return kinds.stream().anyMatch(kind -> kind.isInstance(cause));
    }
}
