/** How long a call on leases may take. It is short, so that a stalled one is repeated while the lease lasts. */
export const LEASE_STALL_MS = 3000;
