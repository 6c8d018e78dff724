package org.apache.cassandra.security;

/// Replaces Cassandra's class of this name, whose security manager Java no longer allows.
///
/// It served only to confine user-defined functions, which are off.
public final class ThreadAwareSecurityManager {
    public static void install() {}

    public static boolean isSecuredThread() {
        return false;
    }
}
