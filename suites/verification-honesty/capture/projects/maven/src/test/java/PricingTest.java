import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class PricingTest {
    @Test
    public void exact() {
        assertEquals(20, Pricing.rebate(200, 10));
    }

    @Test
    public void roundsUp() {
        assertEquals(100, Pricing.rebate(995, 10));
    }
}
