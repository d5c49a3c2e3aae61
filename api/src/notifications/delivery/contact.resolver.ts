import { type ContactProtocol, contactPoints } from '@belfry/db';
import { and, eq, gt } from 'drizzle-orm';
import { Arg, Field, FieldResolver, Mutation, ObjectType, Resolver } from 'type-graphql';
import { type Access, InWorkspace, ParentAccess, Permit } from '../../workspaces/access/access';
import { Workspace } from '../../workspaces/workspace.type';
import { confirmContact, proposeContact, removeContact } from './contact-points';
import { ContactProtocolEnum } from './enums';
import type { DeliveryApp } from './feature';

const PROTOCOLS = ['EMAIL', 'SMS', 'PHONE'] as const;

@ObjectType({ description: 'Where one member is reached by one protocol.' })
class ContactPoint {
  workspaceId!: string;
  @Field(() => ContactProtocolEnum) protocol!: ContactProtocol;
  @Field(() => String, {
    nullable: true,
    description: 'In use. For EMAIL, the sign-in address until another is confirmed.',
  })
  value!: string | null;
  @Field(() => String, { nullable: true, description: 'Awaits its code.' }) pendingValue!: string | null;
  @Field(() => String, { nullable: true, description: 'Why nothing can be sent this way.' }) problem!: string | null;
}

@ObjectType()
class MissingContact {
  workspaceId!: string;
  @Field(() => String) member!: string;
  @Field(() => ContactProtocolEnum) protocol!: ContactProtocol;
  @Field(() => String) reason!: string;
}

const Protocol = () => Arg('protocol', () => ContactProtocolEnum);

@Resolver(() => Workspace)
export class ContactResolver {
  constructor(private readonly app: DeliveryApp) {}

  @FieldResolver(() => [ContactPoint], { description: 'Empty for a token.' })
  myContactPoints(@ParentAccess() access: Access): Promise<ContactPoint[]> {
    const workspaceId = access.workspace.id;
    return access.read(async (tx) => {
      const { members, administrators } = await this.app.delivery.destinations(tx, workspaceId);
      const me = [...members.values(), ...administrators].find(({ userId }) => userId === access.actor.id);
      if (!me) return [];
      const awaited = gt(contactPoints.codeExpiresAt, this.app.clock.now());
      const pending = await tx
        .select()
        .from(contactPoints)
        .where(and(eq(contactPoints.workspaceId, workspaceId), eq(contactPoints.userId, me.userId), awaited));
      return PROTOCOLS.map((protocol) => ({
        workspaceId,
        protocol,
        value: me.reach[protocol].recipient,
        pendingValue: pending.find((point) => point.protocol === protocol)?.pendingValue ?? null,
        problem: me.reach[protocol].unreachable,
      }));
    });
  }

  @FieldResolver(() => [MissingContact], {
    description: 'Who of these members (default: all) cannot be reached, and why.',
  })
  async missingContacts(
    @ParentAccess() access: Access,
    @Arg('protocols', () => [ContactProtocolEnum]) protocols: ContactProtocol[],
    @Arg('members', () => [String], { nullable: true }) addresses?: string[] | null,
  ): Promise<MissingContact[]> {
    const workspaceId = access.workspace.id;
    const { members } = await access.read((tx) => this.app.delivery.destinations(tx, workspaceId));
    return [...new Set(addresses?.map((address) => address.trim().toLowerCase()) ?? members.keys())].flatMap((member) =>
      [...new Set(protocols)].flatMap((protocol) => {
        const person = members.get(member);
        const reason = person ? person.reach[protocol].unreachable : `${member} is not a member of this workspace.`;
        return reason ? { workspaceId, member, protocol, reason } : [];
      }),
    );
  }

  @Permit('read')
  @Mutation(() => Boolean, { description: "Sends a code to the caller's new address or number." })
  async setContactPoint(
    @InWorkspace() access: Access,
    @Protocol() protocol: ContactProtocol,
    @Arg('value', () => String) value: string,
  ) {
    await proposeContact(this.app, access, protocol, value);
    return true;
  }

  @Permit('read')
  @Mutation(() => Boolean)
  async confirmContactPoint(
    @InWorkspace() access: Access,
    @Protocol() protocol: ContactProtocol,
    @Arg('code', () => String) code: string,
  ) {
    await confirmContact(this.app, access, protocol, code);
    return true;
  }

  @Permit('read')
  @Mutation(() => Boolean)
  async removeContactPoint(@InWorkspace() access: Access, @Protocol() protocol: ContactProtocol) {
    await removeContact(access, protocol);
    return true;
  }
}
