/** The rules: how a key's changes, in any order of arrival, become its versions. Needs only the JDK. */
@NullMarked
package io.annals.job.timeline;

import org.jspecify.annotations.NullMarked;
