// Runs Cassandra, and on a throwaway node keeps its schema changes fast.

import org.apache.cassandra.db.Keyspace;
import org.apache.cassandra.db.compaction.CompactionManager;
import org.apache.cassandra.schema.KeyspaceParams;
import org.apache.cassandra.service.CassandraDaemon;
import org.apache.cassandra.service.StorageService;

static final Duration COMPACTION_INTERVAL = Duration.ofSeconds(20);
static final String SCHEMA = "system_schema";

void main(String[] args) throws Exception {
    Thread.ofPlatform().daemon().start(this::haltWithKeeper);

    boolean throwaway = Boolean.getBoolean("cassandra.unsafesystem");
    if (throwaway) {
        // Dropping a table flushes every table that has something in the commit log, so keep the system's out.
        KeyspaceParams.DEFAULT_LOCAL_DURABLE_WRITES = false;
    }
    CassandraDaemon.main(args);
    if (throwaway) {
        keepSchemaCompact();
    }
}

/// Each schema change reads the whole schema, where dropped keyspaces would leave tombstones for a week.
void keepSchemaCompact() throws IOException, InterruptedException {
    var compacted = "";
    while (true) {
        Thread.sleep(COMPACTION_INTERVAL);
        var version = StorageService.instance.getSchemaVersion();
        if (!version.equals(compacted)) {
            StorageService.instance.forceKeyspaceFlush(SCHEMA);
            for (var table : Keyspace.open(SCHEMA).getColumnFamilyStores()) {
                CompactionManager.instance.submitMaximal(table, Instant.now().getEpochSecond(), false);
            }
            compacted = version;
        }
    }
}

/// The keeper holds the other end of the input. On Windows nothing else ends the nodes of a killed keeper.
void haltWithKeeper() {
    IO.readln();
    Runtime.getRuntime().halt(1);
}
