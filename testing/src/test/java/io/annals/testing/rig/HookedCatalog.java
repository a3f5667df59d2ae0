package io.annals.testing.rig;

import io.annals.core.Json;
import io.annals.store.catalog.CatalogSettings;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** The embedded catalog, with a hook around each commit through which a test can fail, pause or race it. */
public final class HookedCatalog extends JdbcCatalog {
    private static final Map<String, Hook> HOOKS = new ConcurrentHashMap<>();

    /** An attempt to commit. Maintenance and changes of settings are neither content nor a claim. */
    public record Attempt(boolean journal, boolean content, boolean claim, TableMetadata metadata, Runnable commit) {}

    public interface Hook {
        void around(Attempt attempt) throws Exception;

        default void opening() {}

        default void refreshing() {}
    }

    /** Ends the task that commits: the commit path tries again after exceptions, but not after errors. */
    public static final class Crash extends Error {}

    private String hookName;

    /** The pipeline file's line for a project's usual warehouse. Each name has a hook of its own. */
    public static String yaml(Path folder, String hookName) {
        Map<String, String> properties = new HashMap<>(
                CatalogSettings.embedded(folder.resolve("warehouse")).properties());
        properties.remove("type");
        properties.put("catalog-impl", HookedCatalog.class.getName());
        properties.put("hook", hookName);
        return "catalog: " + Json.write(properties);
    }

    public static void hook(String name, Hook hook) {
        HOOKS.put(name, hook);
    }

    public static void unhook(String name) {
        HOOKS.remove(name);
    }

    @Override
    public void initialize(String name, Map<String, String> properties) {
        hookName = properties.get("hook");

        super.initialize(name, properties);
    }

    @Override
    protected TableOperations newTableOps(TableIdentifier table) {
        Optional.ofNullable(HOOKS.get(hookName)).ifPresent(Hook::opening);
        TableOperations real = super.newTableOps(table);
        return (TableOperations) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {TableOperations.class}, (proxy, method, arguments) -> {
                    Hook hook = HOOKS.get(hookName);
                    if (hook != null
                            && method.getName().equals("commit")
                            && arguments[0] instanceof TableMetadata base) {
                        TableMetadata next = (TableMetadata) arguments[1];
                        boolean content =
                                next.propertyAsLong("annals.commit", 0) > base.propertyAsLong("annals.commit", 0);
                        boolean claim = next.propertyAsLong("annals.epoch", 0) > base.propertyAsLong("annals.epoch", 0);
                        hook.around(new Attempt(
                                table.name().endsWith("_journal"),
                                content,
                                claim,
                                next,
                                () -> real.commit(base, next)));
                        return null;
                    }
                    if (hook != null && method.getName().equals("refresh")) {
                        hook.refreshing();
                    }
                    try {
                        return method.invoke(real, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }
}
