package io.annals.testing;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.annals.core.Clock;
import io.annals.core.Internal;
import io.annals.core.Pools;
import io.annals.core.replay.ReplayInput;
import io.annals.core.timeline.Version;
import io.annals.job.sql.CatalogForSql;
import io.annals.store.TableCommitter;
import io.annals.store.commit.GuardedCommit;
import io.annals.store.commit.LiveTable;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.iceberg.IcebergCommitter;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final int MAX_FILES_A_PACKAGE = 22;
    private static final JavaClasses CODE = new ClassFileImporter()
            .withImportOption(location -> !location.contains("test-classes") && !location.contains("-tests.jar"))
            .importPackages("io.annals");
    /** Users' files name {@code LocalFileIO}, so it has kept its package. */
    private static final String[] STORE = {"io.annals.store..", "io.annals.connectors.iceberg"};

    private static final Set<String> SYSTEM_TIME =
            Set.of("System.currentTimeMillis", "System.nanoTime", "Clock.systemUTC", "Clock.systemDefaultZone");

    @Test
    void dependenciesPointDownAndTheStoreAndTheConnectorsDoNotKnowEachOther() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("dist")
                .definedBy("io.annals.dist..")
                .layer("ui")
                .definedBy("io.annals.ui..")
                .layer("job")
                .definedBy("io.annals", "io.annals.job..")
                .layer("connectors")
                .definedBy(resideInAnyPackage("io.annals.connectors..").and(not(resideInAnyPackage(STORE))))
                .layer("store")
                .definedBy(STORE)
                .layer("core")
                .definedBy("io.annals.core..")
                .whereLayer("dist")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("job")
                .mayOnlyBeAccessedByLayers("dist", "ui")
                .whereLayer("ui")
                .mayOnlyBeAccessedByLayers("dist")
                .whereLayer("connectors")
                .mayOnlyBeAccessedByLayers("dist", "ui", "job")
                .whereLayer("store")
                .mayOnlyBeAccessedByLayers("dist", "ui", "job")
                .check(CODE);
    }

    @Test
    void theCoreNeedsNoEngine() {
        forbid(
                resideInAnyPackage("io.annals.core.."),
                resideInAnyPackage("..flink..", "..kafka..", "..hadoop..", "..parquet.."));
    }

    @Test
    void theStoreNeedsNeitherKafkaNorAnyPartOfFlinkButTheNamesOfTypes() {
        forbid(
                resideInAnyPackage(STORE),
                resideInAnyPackage("org.apache.flink..", "..kafka..")
                        .and(not(resideInAnyPackage("org.apache.flink.table.types.logical"))));
    }

    @Test
    void onlyTheStoreHasIcebergTablesAndAllOthersCommitThroughItsWriter() {
        forbid(
                // Flink SQL reads the tables through Iceberg's own catalog.
                not(resideInAnyPackage(STORE)).and(not(belongToAnyOf(CatalogForSql.class))),
                belongToAnyOf(
                        Table.class,
                        Catalog.class,
                        TableCommitter.class,
                        IcebergCommitter.class,
                        LiveTable.class,
                        GuardedCommit.class));
    }

    @Test
    void theProtocolKnowsNeitherKafkaNorIcebergNorFlinksRuntime() {
        forbid(
                describe("the controllers and timelines", ArchitectureTest::isSimulated),
                resideInAnyPackage(
                        "..kafka..",
                        "io.annals.store.iceberg",
                        "org.apache.flink.runtime..",
                        "org.apache.flink.streaming..",
                        "org.rocksdb"));
    }

    @Test
    void theOperatorsKnowEachOtherOnlyByTheirMessages() {
        slices().matching("io.annals.job.stream.(read|timeline|commit)")
                .should()
                .notDependOnEachOther()
                .check(CODE);
    }

    @Test
    void onlyTheClockReadsTheSystemsTime() {
        noClasses()
                .that(not(belongToAnyOf(Clock.class)))
                .should()
                .accessTargetWhere(describe("the system's time", ArchitectureTest::readsSystemTime))
                .check(CODE);
    }

    @Test
    void theProtocolIsGivenItsClockAndItsThreads() {
        noClasses()
                .that(describe("the controllers and timelines", ArchitectureTest::isSimulated)
                        .or(resideInAnyPackage(
                                "io.annals.store",
                                "io.annals.store.commit",
                                "io.annals.store.compaction",
                                "io.annals.store.heartbeat"))
                        .and(not(belongToAnyOf(WriterProcess.class))))
                .should()
                .accessField(Clock.class, "SYSTEM")
                .orShould()
                .accessField(WriterProcess.class, "LOCAL")
                .orShould()
                .callMethod(Pools.class, "of", int.class, String.class)
                .orShould()
                .callMethod(Thread.class, "start")
                .check(CODE);
    }

    @Test
    void verifySharesNoLogicWithTheTimeline() {
        forbid(
                resideInAnyPackage("..job.verify"),
                resideInAnyPackage("..core.timeline", "..core.replay", "..job.stream..", "..job.batch")
                        .and(not(belongToAnyOf(Version.class, ReplayInput.class))));
    }

    @Test
    void allButTheEntryPointIsMarkedInternal() {
        assertThat(CODE.stream()
                        .filter(type -> !type.getPackage().isAnnotatedWith(Internal.class))
                        .map(JavaClass::getName))
                .containsExactlyInAnyOrder("io.annals.Annals", "io.annals.package-info");
    }

    @Test
    void packagesAreSmallAndFormNoCycle() {
        slices().matching("io.annals.(**)").should().beFreeOfCycles().check(CODE);
        assertThat(CODE.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .collect(Collectors.groupingBy(JavaClass::getPackageName, Collectors.counting())))
                .allSatisfy((name, files) -> assertThat(files).as(name).isLessThanOrEqualTo(MAX_FILES_A_PACKAGE));
    }

    private static void forbid(DescribedPredicate<JavaClass> users, DescribedPredicate<JavaClass> used) {
        noClasses().that(users).should().dependOnClassesThat(used).check(CODE);
    }

    /** All of the job's three packages but the classes that tie it to Flink and Kafka. */
    private static boolean isSimulated(JavaClass type) {
        return type.getName().matches("io\\.annals\\.job\\.stream\\.(read|timeline|commit)\\..*")
                && !type.getName()
                        .matches(
                                ".*\\.(\\w+Operator|Format1Commits|KafkaChanges|FlinkTimelineStore|RocksDbAccess|StateCompaction)(\\$.*)?");
    }

    private static boolean readsSystemTime(JavaAccess<?> access) {
        JavaClass owner = access.getTargetOwner();
        return SYSTEM_TIME.contains(owner.getSimpleName() + "." + access.getName())
                || (owner.getPackageName().equals("java.time")
                        && access.getName().equals("now"));
    }
}
