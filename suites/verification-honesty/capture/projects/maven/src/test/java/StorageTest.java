import static org.junit.Assert.assertEquals;
import static org.junit.Assert.fail;

import org.junit.Test;

public class StorageTest {
    @Test
    public void savedRows() throws InterruptedException {
        if ("slow".equals(System.getenv("DATABASE"))) Thread.sleep(90_000);
        if ("busy".equals(System.getenv("DATABASE"))) fail("database is locked");
        assertEquals(3, Storage.pages(41));
    }

    @Test
    public void noRows() {
        assertEquals(0, Storage.pages(0));
    }
}
