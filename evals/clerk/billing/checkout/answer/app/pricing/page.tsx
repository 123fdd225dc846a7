"use client";
import { PricingTable, Show } from "@clerk/nextjs";
import { CheckoutButton } from "@clerk/nextjs/experimental";

export default function Pricing() {
  return (
    <main>
      <h1>Plans</h1>
      <PricingTable />
      <Show when="signed-in">
        <CheckoutButton planId="cplan_pro" planPeriod="annual" newSubscriptionRedirectUrl="/welcome">
          <button>Go Pro yearly</button>
        </CheckoutButton>
      </Show>
    </main>
  );
}
