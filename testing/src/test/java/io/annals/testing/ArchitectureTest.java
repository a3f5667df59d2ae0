package io.annals.testing;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.annals.core.Internal;
import io.annals.core.replay.ReplayInput;
import io.annals.core.timeline.Version;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final int MAX_FILES_A_PACKAGE = 24;
    private static final JavaClasses CODE = new ClassFileImporter()
            .withImportOption(location -> !location.contains("test-classes"))
            .importPackages("io.annals");

    @Test
    void dependenciesPointDown() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("dist")
                .definedBy("io.annals.dist..")
                .layer("job")
                .definedBy("io.annals", "io.annals.job..")
                .layer("connectors")
                .definedBy("io.annals.connectors..")
                .layer("core")
                .definedBy("io.annals.core..")
                .whereLayer("dist")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("job")
                .mayOnlyBeAccessedByLayers("dist")
                .whereLayer("connectors")
                .mayOnlyBeAccessedByLayers("dist", "job")
                .check(CODE);
    }

    @Test
    void theCoreNeedsNoEngine() {
        noClasses()
                .that()
                .resideInAPackage("io.annals.core..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..flink..", "..kafka..", "..hadoop..", "..parquet..")
                .check(CODE);
    }

    @Test
    void kafkaAndIcebergDoNotKnowEachOther() {
        noClasses()
                .that()
                .resideInAPackage("io.annals.connectors.kafka..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..iceberg..")
                .check(CODE);
        noClasses()
                .that()
                .resideInAPackage("io.annals.connectors.iceberg..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..kafka..")
                .check(CODE);
    }

    @Test
    void verifySharesNoLogicWithTheTimeline() {
        noClasses()
                .that()
                .resideInAPackage("..job.verify")
                .should()
                .dependOnClassesThat(
                        resideInAnyPackage("..core.timeline", "..core.replay", "..job.stream", "..job.batch")
                                .and(not(belongToAnyOf(Version.class, ReplayInput.class))))
                .check(CODE);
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
                        .filter(type ->
                                type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
                        .collect(Collectors.groupingBy(JavaClass::getPackageName, Collectors.counting())))
                .allSatisfy((name, files) -> assertThat(files).as(name).isLessThanOrEqualTo(MAX_FILES_A_PACKAGE));
    }
}
